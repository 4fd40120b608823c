//! Who signed a site's certificate. The handshake ends there, and no request is sent.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, SignatureScheme,
};
use url::Url;
use x509_cert::Certificate;
use x509_cert::der::Decode;

use super::socket;
use crate::sys::deadline::Deadline;

/// The authority at the top of the site's chain, as it is seen through the HTTP `proxy`, if there is one.
pub fn issuer(site: &Url, proxy: Option<&Url>, deadline: Deadline) -> Option<String> {
    let host = site.host_str()?.to_owned();
    let tunnel = proxy.map(|_| format!("{host}:{}", site.port_or_known_default().unwrap_or(443)));
    let stream = socket::connect(&socket::resolve(proxy.unwrap_or(site), deadline).ok()?, deadline).ok()?;
    let recorder = Arc::new(Recorder::default());
    let verifier = Arc::clone(&recorder);
    let _ = socket::bounded(deadline, move || shake_hands(stream, tunnel.as_deref(), &host, verifier));
    Some(Certificate::from_der(recorder.0.get()?).ok()?.tbs_certificate().issuer().to_string())
}

fn shake_hands(
    mut stream: TcpStream,
    tunnel: Option<&str>,
    host: &str,
    verifier: Arc<Recorder>,
) -> io::Result<()> {
    if let Some(address) = tunnel {
        stream.write_all(format!("CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n\r\n").as_bytes())?;
        // The site says nothing before the client does, so this reads only the proxy's answer.
        let _answer = stream.read(&mut [0; 4096])?;
    }
    let builder =
        ClientConfig::builder_with_provider(socket::CRYPTO.clone()).with_safe_default_protocol_versions();
    let config = builder
        .map_err(io::Error::other)?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).map_err(io::Error::other)?;
    ClientConnection::new(Arc::new(config), name)
        .map_err(io::Error::other)?
        .complete_io(&mut stream)
        .map(drop)
}

/// Keeps the last certificate of the chain, and trusts nobody.
#[derive(Debug, Default)]
struct Recorder(OnceLock<Vec<u8>>);

impl ServerCertVerifier for Recorder {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.0.get_or_init(|| chain.last().unwrap_or(own).to_vec());
        Err(CertificateError::UnknownIssuer.into())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(CertificateError::UnknownIssuer.into())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(CertificateError::UnknownIssuer.into())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        socket::CRYPTO.signature_verification_algorithms.supported_schemes()
    }
}
