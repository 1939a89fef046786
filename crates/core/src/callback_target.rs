//! Where a callback may be sent.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use url::{Host, Url};

/// An `http` or `https` URL that a result is to be sent to.
///
/// It may hold a password or a secret query, so only its [`receiver`](Self::receiver) is logged.
#[derive(Clone, PartialEq, Eq)]
pub struct CallbackTarget(Url);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidCallback {
    #[error("is not an http or https URL")]
    NotHttp,
    #[error("is too long (maximum is {} characters)", CallbackTarget::MAX_LEN)]
    TooLong,
}

impl CallbackTarget {
    pub const MAX_LEN: usize = 8192;
    /// The longest name that DNS can hold, with its final dot.
    const MAX_HOST_LEN: usize = 254;

    pub fn parse(text: &str) -> Result<Self, InvalidCallback> {
        if text.chars().count() > Self::MAX_LEN {
            return Err(InvalidCallback::TooLong);
        }
        Self::from_url(Url::parse(text))
    }

    /// Where a redirect to `location` leads. Credentials follow only within one receiver.
    pub fn redirected(&self, location: &str) -> Result<Self, InvalidCallback> {
        let Self(mut next) = Self::from_url(self.0.join(location))?;
        if next.origin() == self.0.origin() && next.username().is_empty() {
            next.set_username(self.0.username()).map_err(|()| InvalidCallback::NotHttp)?;
            next.set_password(self.0.password()).map_err(|()| InvalidCallback::NotHttp)?;
        }
        Ok(Self(next))
    }

    fn from_url(url: Result<Url, url::ParseError>) -> Result<Self, InvalidCallback> {
        url.ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .filter(|url| url.host_str().is_some_and(|host| host.len() <= Self::MAX_HOST_LEN))
            .map(Self)
            .ok_or(InvalidCallback::NotHttp)
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    /// The URL's scheme, host and port.
    pub fn receiver(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    pub fn port(&self) -> u16 {
        self.0.port_or_known_default().unwrap_or(80)
    }

    /// Refuses a forbidden host without looking up its name. A target that passes must
    /// still have each address checked when it is dialled.
    pub fn check_visible(&self, rules: &AddressRules<'_>) -> Result<(), Forbidden> {
        let ip = match self.0.host() {
            Some(Host::Ipv4(ip)) => IpAddr::V4(ip),
            Some(Host::Ipv6(ip)) => IpAddr::V6(ip),
            Some(Host::Domain(name)) => match name.trim_end_matches('.') {
                "metadata.google.internal" | "metadata.goog" => return Err(Forbidden::Reserved),
                name if name == "localhost" || name.ends_with(".localhost") => {
                    Ipv4Addr::LOCALHOST.into()
                }
                _ => return Ok(()),
            },
            None => return Ok(()),
        };
        rules.check(SocketAddr::new(ip, self.port()))
    }
}

/// Decides which addresses a callback may dial.
#[derive(Clone, Copy, Debug)]
pub struct AddressRules<'a> {
    pub allow_private: bool,
    /// The deployment's own PostgreSQL and Redis.
    pub services: &'a [SocketAddr],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Forbidden {
    #[error("is a private or loopback address")]
    Private,
    #[error("is a link-local, multicast or cloud metadata address")]
    Reserved,
    #[error("is this deployment's own database or queue")]
    OwnService,
}

impl AddressRules<'_> {
    pub fn check(&self, target: SocketAddr) -> Result<(), Forbidden> {
        let ip = innermost(target.ip());
        if is_reserved(ip) {
            return Err(Forbidden::Reserved);
        }
        let private = is_private(ip);
        if private && !self.allow_private {
            return Err(Forbidden::Private);
        }
        // A service on this host may answer on all of the host's addresses, which are not known.
        let reaches = |service: &SocketAddr| {
            let service_ip = innermost(service.ip());
            let on_this_host = service_ip.is_loopback() || service_ip.is_unspecified();
            service.port() == target.port() && (service_ip == ip || (on_this_host && private))
        };
        if self.services.iter().any(reaches) { Err(Forbidden::OwnService) } else { Ok(()) }
    }
}

/// The IPv4 address that an IPv6 one is translated to, if any.
fn innermost(ip: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = ip else { return ip };
    let (high, low) = match v6.segments() {
        _ if v6.is_loopback() => return ip,
        // These are the compatible, mapped, translated, NAT64 and 6to4 forms.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => (high, low),
        _ => return ip,
    };
    Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into()
}

/// The clouds' metadata services that lie outside the link-local ranges.
const METADATA: [IpAddr; 6] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)), // Alibaba
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),   // Azure
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),     // Oracle
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, 0xa9fe)), // Oracle
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)), // Google
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42)), // Scaleway
];

fn is_reserved(ip: IpAddr) -> bool {
    let by_range = match ip {
        IpAddr::V4(ip) => ip.is_link_local() || ip.is_broadcast(),
        // AWS serves metadata and credentials from several addresses in fd00:ec2::/32.
        IpAddr::V6(ip) => ip.is_unicast_link_local() || ip.segments()[..2] == [0xfd00, 0xec2],
    };
    by_range || ip.is_multicast() || METADATA.contains(&ip)
}

/// Whether the address is anything but an ordinary one of the internet.
fn is_private(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => {
            // The ranges are for "this host", carrier NAT, protocols, benchmarks and future use.
            let special = matches!(
                ip.octets(),
                [0, ..]
                    | [100, 64..=127, ..]
                    | [192, 0, 0, _]
                    | [198, 18 | 19, ..]
                    | [240..=255, ..]
            );
            special || ip.is_private() || ip.is_loopback() || ip.is_documentation()
        }
        IpAddr::V6(ip) => match ip.segments() {
            // These ranges are for protocols, which include Teredo, and for documentation.
            [0x2001, 0..0x200 | 0xdb8, ..] | [0x3fff, 0..0x1000, ..] => true,
            [first, ..] => !(0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests;
