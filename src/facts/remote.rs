//! What the doctor found at a CDP endpoint, a Camofox server or a cloud vendor.

use std::net::SocketAddr;

use super::StepError;

#[derive(Debug, Clone, Default)]
pub struct Endpoint {
    pub socket_url: String,
    pub product: String,
    /// The proxy variable under which discovery fails, and how.
    pub proxy_in_the_way: Option<(String, StepError)>,
    /// The first open tab, which Hermes would use, does not answer.
    pub first_tab_is_frozen: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CdpFault {
    Address(String),
    Dns(StepError),
    /// With the loopback address of the other family, if the port is open there.
    Tcp(StepError, Option<SocketAddr>),
    Tls(StepError),
    /// It accepted the connection and said nothing at this stage.
    Silent {
        stage: &'static str,
        owner: Option<String>,
    },
    NotDevTools {
        answer: StepError,
        owner: Option<String>,
    },
    /// Discovery named another address, which does not work from here.
    Advertised {
        url: String,
        error: StepError,
    },
    Refused {
        stage: &'static str,
        why: StepError,
    },
    /// The address holds the id of a browser that has since been restarted. This address has no id.
    OldBrowserId(String),
    /// The address has no slash before its query, and the helper did not get through.
    NoPath(StepError),
    /// Going further would cost money.
    Metered,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CamofoxFault {
    Unreachable(StepError),
    KeyRefused(StepError),
    NoBrowser(StepError),
}

impl CamofoxFault {
    pub fn error(&self) -> &StepError {
        match self {
            Self::Unreachable(error) | Self::KeyRefused(error) | Self::NoBrowser(error) => error,
        }
    }
}

/// How a vendor answered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VendorReply {
    /// `GET https://…`
    pub request: String,
    pub status: Result<u16, StepError>,
}

impl VendorReply {
    /// The status for a provider's function that has worked.
    pub const ACCEPTED: u16 = 200;

    pub fn accepted(&self) -> bool {
        matches!(self.status, Ok(200..300))
    }
}

#[derive(Debug, Clone)]
pub enum Remote {
    Cdp(Result<Endpoint, CdpFault>),
    Camofox(Result<(), CamofoxFault>),
    Cloud(Cloud),
}

#[derive(Debug, Clone, Default)]
pub struct Cloud {
    /// The free check of the key, where the vendor has one.
    pub check: Option<VendorReply>,
    /// The vendor's refusal to open a session. After any refusal, the page is loaded on the local fallback.
    pub refused_session: Option<VendorReply>,
    /// The paid session's address, which is a credential.
    pub session_url: Option<String>,
    pub release: Option<VendorReply>,
}

impl Cloud {
    pub fn refusal(&self) -> Option<&VendorReply> {
        self.check.iter().find(|check| !check.accepted()).or(self.refused_session.as_ref())
    }
}
