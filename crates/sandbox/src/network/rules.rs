//! Which destinations a run may reach. The first rule that matches decides; with none, it may.

use std::net::{Ipv4Addr, SocketAddrV4};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::protocol::RESOLVER;

const fn range(address: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(address), prefix)
}

/// Closed whatever the operator lists: `pasta` would take the first two for the host's loopback.
const NEVER: [Ipv4Net; 4] = [
    range([0; 4], 8),
    range([127, 0, 0, 0], 8),
    range(RESOLVER.octets(), 32),
    range([224, 0, 0, 0], 3),
];

const NOT_PUBLIC: [Ipv4Net; 8] = [
    range([10, 0, 0, 0], 8),
    range([172, 16, 0, 0], 12),
    range([192, 168, 0, 0], 16),
    // Link-local, which holds most clouds' metadata service; then Azure's and Oracle's.
    range([169, 254, 0, 0], 16),
    range([168, 63, 129, 16], 32),
    range([192, 0, 0, 0], 24),
    // Carrier-grade NAT and benchmarking, both used for private overlays.
    range([100, 64, 0, 0], 10),
    range([198, 18, 0, 0], 15),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub to: Ipv4Net,
    /// `None` is every protocol and port.
    pub port: Option<(Protocol, u16)>,
    pub allow: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Protocol {
    Tcp = 6,
    Udp = 17,
}

pub fn rules(allowed: &[Ipv4Net], services: &[SocketAddrV4], own: &[Ipv4Addr]) -> Vec<Rule> {
    let whole = |allow| move |to: Ipv4Net| Rule { to: to.trunc(), port: None, allow };
    let mut rules =
        vec![Rule { to: RESOLVER.into(), port: Some((Protocol::Udp, 53)), allow: true }];
    for service in services {
        // One on this host may well listen on all of its addresses.
        let is_local = service.ip().is_loopback() || own.contains(service.ip());
        let addresses = own.iter().filter(|_| is_local).chain([service.ip()]);
        let port = Some((Protocol::Tcp, service.port()));
        rules.extend(addresses.map(|&address| Rule { to: address.into(), port, allow: false }));
    }
    rules.extend(NEVER.map(whole(false)));
    rules.extend(allowed.iter().copied().map(whole(true)));
    rules.extend(NOT_PUBLIC.map(whole(false)));
    let hosts = own.iter().chain(services.iter().map(SocketAddrV4::ip));
    rules.extend(hosts.map(|&host| host.into()).map(whole(false)));
    rules
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(allowed: &[&str], protocol: Protocol, target: &str) -> bool {
        let allowed: Vec<_> = allowed.iter().map(|range| range.parse().unwrap()).collect();
        let services = ["10.1.0.5:5432", "203.0.113.9:6379", "127.0.0.1:6380"]
            .map(|service| service.parse().unwrap());
        let target: SocketAddrV4 = target.parse().unwrap();
        let applies = |rule: &&Rule| {
            rule.to.contains(target.ip())
                && rule.port.is_none_or(|port| port == (protocol, target.port()))
        };
        rules(&allowed, &services, &[Ipv4Addr::new(198, 51, 100, 7)])
            .iter()
            .find(applies)
            .is_none_or(|rule| rule.allow)
    }

    #[test]
    fn only_public_addresses_that_are_not_the_deployments_are_open() {
        assert!(reaches(&[], Protocol::Tcp, "203.0.113.1:443"));
        let closed = "127.0.0.1 0.0.0.0 10.0.0.1 172.31.255.255 192.168.1.1 169.254.169.254 100.100.100.200 \
            168.63.129.16 192.0.0.192 224.0.0.251 255.255.255.255 198.51.100.7 203.0.113.9";
        for address in closed.split_whitespace() {
            assert!(!reaches(&[], Protocol::Tcp, &format!("{address}:80")), "{address}");
        }
    }

    #[test]
    fn a_listed_range_opens_but_never_loopback_or_a_service() {
        assert!(reaches(&["10.1.0.0/16"], Protocol::Tcp, "10.1.0.5:80"));
        assert!(!reaches(&["10.1.0.0/16"], Protocol::Tcp, "10.2.0.5:80"));
        assert!(!reaches(&["0.0.0.0/0"], Protocol::Tcp, "10.1.0.5:5432"));
        assert!(!reaches(&["0.0.0.0/0"], Protocol::Tcp, "127.0.0.1:80"));
        assert!(reaches(&["0.0.0.0/0"], Protocol::Tcp, "198.51.100.7:80"));
        assert!(!reaches(&["0.0.0.0/0"], Protocol::Tcp, "198.51.100.7:6380"));
    }

    #[test]
    fn the_resolver_takes_only_dns() {
        assert!(reaches(&[], Protocol::Udp, &format!("{RESOLVER}:53")));
        assert!(!reaches(&["0.0.0.0/0"], Protocol::Udp, &format!("{RESOLVER}:54")));
    }
}
