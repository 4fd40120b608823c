//! The operating systems, with one row for each: its conventions, and where Hermes and its helper look on it.
//!
//! Other code asks a row what the system does, and never which row it is.

use super::Env;

#[derive(Debug, PartialEq, Eq)]
pub struct Os {
    pub name: &'static str,
    pub program_format: ProgramFormat,
    /// The endings that make a file a program, best first. Empty where a file's mode does that.
    pub program_endings: &'static [&'static str],
    /// Whether the names of variables and paths ignore case.
    pub ignores_case: bool,
    pub uses_powershell: bool,
    /// What stands between the folders of `PATH`.
    pub path_separator: &'static str,
    /// Whether a launcher waits for the program that it starts, so that one Hermes is several processes.
    pub launchers_stay: bool,
    pub has_user_namespaces: bool,
    /// Whether it has the program `setsid`, which starts another apart from the terminal.
    pub has_setsid: bool,
    /// Whether Chromium keeps trusted certificates in a store of its own.
    pub has_nss_store: bool,
    /// Whether a browser with a window needs a variable that names a display.
    pub needs_display_variable: bool,
    pub home_variable: &'static str,
    /// The variables that name the temporary folder. The first is the one that the helper prefers.
    pub temp_variables: &'static [&'static str],
    pub places: Places,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProgramFormat {
    Elf,
    MachO,
    Pe,
}

/// Paths, in the form that [`Env::place`](super::Env::place) expands.
#[derive(Debug, PartialEq, Eq)]
pub struct Places {
    pub hermes_home: &'static str,
    pub temp_folder: &'static str,
    /// Folders that may hold the `hermes` command. A relative one is in the Hermes home.
    pub launchers: &'static [&'static str],
    /// The desktop app's own copy of Hermes.
    pub bundles: &'static [&'static str],
    /// What a gateway and the helper get on their `PATH`, whatever it was.
    pub standard_folders: &'static [&'static str],
    /// Folders where a package manager may have put the helper.
    pub helper_folders: &'static [&'static str],
    /// The browsers that the helper looks for, in its order. A bare name is looked up with `which`.
    pub helper_browsers: &'static [&'static str],
    /// Browsers that neither Hermes nor the helper looks for.
    pub other_browsers: &'static [&'static str],
    /// Where Playwright downloads to. Hermes looks there, and the helper only in `~/.cache`.
    pub playwright_cache: &'static str,
    /// The program in a download of Chrome for Testing, which the helper and Puppeteer use.
    pub chrome_builds: &'static [&'static str],
    /// The program in a download of Playwright's, as far as the helper knows. An older helper knows fewer.
    pub playwright_builds: &'static [&'static str],
    /// The program in a download that the helper does not know.
    pub other_builds: &'static [&'static str],
    /// Where Chrome's installer puts it, on a system where the helper cannot use Playwright's download.
    pub installed_chrome: Option<&'static str>,
}

const MAC_CHROME: &str = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";
const WINDOWS_CHROME: &str = "%ProgramFiles%/Google/Chrome/Application/chrome.exe";

pub const LINUX: Os = Os {
    name: "Linux",
    program_format: ProgramFormat::Elf,
    program_endings: &[],
    ignores_case: false,
    uses_powershell: false,
    path_separator: ":",
    launchers_stay: false,
    has_user_namespaces: true,
    has_setsid: true,
    has_nss_store: true,
    needs_display_variable: true,
    home_variable: "HOME",
    temp_variables: &["TMPDIR"],
    places: Places {
        hermes_home: "~/.hermes",
        temp_folder: "/tmp",
        launchers: &[
            "~/.local/bin",
            "hermes-agent/.hermes/bin",
            "hermes-agent/venv/bin",
            "~/.local/share/uv/tools/hermes-agent/bin",
            "~/.local/share/pipx/venvs/hermes-agent/bin",
            "~/.local/pipx/venvs/hermes-agent/bin",
            "~/.nix-profile/bin",
            "/usr/local/bin",
            "/opt/hermes/.venv/bin",
        ],
        bundles: &[],
        standard_folders: &[
            "/opt/homebrew/bin",
            "/usr/local/sbin",
            "/usr/local/bin",
            "/usr/sbin",
            "/usr/bin",
            "/sbin",
            "/bin",
        ],
        helper_folders: &["~/.local/bin", "~/.npm-global/bin", "~/.volta/bin", "~/.bun/bin", "~/.cargo/bin"],
        helper_browsers: &[
            "google-chrome",
            "google-chrome-stable",
            "chromium-browser",
            "chromium",
            "brave-browser",
            "brave-browser-stable",
        ],
        other_browsers: &[
            "/opt/google/chrome/chrome",
            "/snap/bin/chromium",
            "/var/lib/flatpak/exports/bin/org.chromium.Chromium",
            "/var/lib/flatpak/exports/bin/com.google.Chrome",
        ],
        playwright_cache: "~/.cache/ms-playwright",
        chrome_builds: &["chrome", "chrome-linux64/chrome"],
        playwright_builds: &["chrome-linux64/chrome", "chrome-linux/chrome"],
        other_builds: &["chrome-linux-arm64/chrome"],
        installed_chrome: None,
    },
};

pub const MACOS: Os = Os {
    name: "macOS",
    program_format: ProgramFormat::MachO,
    has_user_namespaces: false,
    has_setsid: false,
    has_nss_store: false,
    needs_display_variable: false,
    places: Places {
        bundles: &[
            "/Applications/Hermes.app/Contents/Resources/agent-payload",
            "~/Applications/Hermes.app/Contents/Resources/agent-payload",
        ],
        helper_browsers: &[
            MAC_CHROME,
            "/Applications/Google Chrome Canary.app/Contents/MacOS/Google Chrome Canary",
            "/Applications/Chromium.app/Contents/MacOS/Chromium",
            "/Applications/Brave Browser.app/Contents/MacOS/Brave Browser",
        ],
        other_browsers: &[
            "~/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
            "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
        ],
        playwright_cache: "~/Library/Caches/ms-playwright",
        chrome_builds: &[
            "Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
            "chrome-mac-arm64/Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
            "chrome-mac-x64/Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
        ],
        playwright_builds: &["chrome-mac/Chromium.app/Contents/MacOS/Chromium"],
        installed_chrome: Some(MAC_CHROME),
        ..LINUX.places
    },
    ..LINUX
};

pub const WINDOWS: Os = Os {
    name: "Windows",
    program_format: ProgramFormat::Pe,
    program_endings: &[".exe", ".cmd", ".bat", ".com"],
    ignores_case: true,
    uses_powershell: true,
    path_separator: ";",
    launchers_stay: true,
    has_user_namespaces: false,
    has_setsid: false,
    has_nss_store: false,
    needs_display_variable: false,
    home_variable: "USERPROFILE",
    temp_variables: &["TMP", "TEMP", "TMPDIR"],
    places: Places {
        hermes_home: "%LOCALAPPDATA%/hermes",
        temp_folder: "%LOCALAPPDATA%/Temp",
        launchers: &[
            "bin",
            "hermes-agent/bin",
            "hermes-agent/venv/Scripts",
            "~/.local/bin",
            "%APPDATA%/uv/tools/hermes-agent/Scripts",
            "~/pipx/venvs/hermes-agent/Scripts",
            "%LOCALAPPDATA%/Microsoft/WindowsApps",
        ],
        bundles: &[],
        standard_folders: &[],
        helper_folders: &[
            "%APPDATA%/npm",
            "%LOCALAPPDATA%/pnpm",
            "%LOCALAPPDATA%/Volta/bin",
            "~/.bun/bin",
            "~/.cargo/bin",
            "~/scoop/shims",
        ],
        helper_browsers: &[
            "%LOCALAPPDATA%/Google/Chrome/Application/chrome.exe",
            "%LOCALAPPDATA%/BraveSoftware/Brave-Browser/Application/brave.exe",
            "C:/Program Files/Google/Chrome/Application/chrome.exe",
            "C:/Program Files (x86)/Google/Chrome/Application/chrome.exe",
        ],
        other_browsers: &[
            WINDOWS_CHROME,
            "%LOCALAPPDATA%/Chromium/Application/chrome.exe",
            "%ProgramFiles%/Chromium/Application/chrome.exe",
            "%ProgramFiles(x86)%/Microsoft/Edge/Application/msedge.exe",
            "%ProgramFiles%/Microsoft/Edge/Application/msedge.exe",
            "%LOCALAPPDATA%/Microsoft/Edge/Application/msedge.exe",
            "%ProgramFiles%/BraveSoftware/Brave-Browser/Application/brave.exe",
        ],
        playwright_cache: "%LOCALAPPDATA%/ms-playwright",
        chrome_builds: &["chrome.exe", "chrome-win64/chrome.exe"],
        playwright_builds: &["chrome-win/chrome.exe"],
        other_builds: &[],
        installed_chrome: Some(WINDOWS_CHROME),
    },
};

impl Os {
    /// Whether a program with these variables can show a window to the user.
    pub fn has_screen(&self, env: &Env) -> bool {
        let has_any = |names: &[&str]| names.iter().any(|name| env.get(name).is_some());
        if self.has_user_namespaces {
            has_any(&["DISPLAY", "WAYLAND_DISPLAY"])
        } else {
            !has_any(&["SSH_CONNECTION"])
        }
    }

    /// Another Unix is taken to be like Linux.
    pub fn current() -> &'static Self {
        match std::env::consts::OS {
            "windows" => &WINDOWS,
            "macos" => &MACOS,
            _ => &LINUX,
        }
    }

    /// Whether two variables, or two paths, have the same name.
    pub fn is_same_name(&self, a: &str, b: &str) -> bool {
        a == b || self.ignores_case && a.to_uppercase() == b.to_uppercase()
    }
}

impl Default for &'static Os {
    fn default() -> Self {
        Os::current()
    }
}

impl ProgramFormat {
    pub fn system(self) -> &'static str {
        match self {
            Self::Elf => LINUX.name,
            Self::MachO => MACOS.name,
            Self::Pe => WINDOWS.name,
        }
    }
}
