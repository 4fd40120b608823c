// Stands in for Chrome under Wine. It hands its command line to run.py, which runs the Linux
// Chromium until this connection closes, and sends back what that prints.
#include <winsock2.h>

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    WSADATA library;
    char *port = getenv("CHROMIUM_HOST_PORT");
    if (port == NULL || WSAStartup(MAKEWORD(2, 2), &library) != 0) return EXIT_FAILURE;

    SOCKET host = socket(AF_INET, SOCK_STREAM, IPPROTO_TCP);
    if (!WSAConnectByNameA(host, "127.0.0.1", port, NULL, NULL, NULL, NULL, NULL, NULL)) return EXIT_FAILURE;
    while (*++argv != NULL) {
        send(host, *argv, lstrlenA(*argv), 0);
        send(host, "\n", 1, 0);
    }
    send(host, "\n", 1, 0);

    char letter;
    while (recv(host, &letter, 1, 0) == 1) fputc(letter, stderr);
    return EXIT_SUCCESS;
}
