//! Which address a request comes from, and whether that address may call.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use gavel_core::{Caller, TenantId};
use ipnet::IpNet;

use super::access::Access;

/// The nearest hop that is not a trusted proxy. Whatever lies beyond it is the client's own claim.
pub fn client(peer: IpAddr, forwarded_for: &[&[u8]], proxies: &[IpNet]) -> IpAddr {
    let mut hops = forwarded_for.iter().rev();
    let mut client = peer.to_canonical();
    while is_listed(client, proxies) {
        let Some(hop) = hops.next().and_then(|hop| parse_hop(hop)) else { break };
        client = hop.to_canonical();
    }
    client
}

fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
}

pub fn is_allowed(address: IpAddr, access: &Access) -> bool {
    !is_listed(address, &access.disallowed_addresses)
        && (access.allowed_addresses.is_empty() || is_listed(address, &access.allowed_addresses))
}

pub fn is_listed(address: IpAddr, ranges: &[IpNet]) -> bool {
    ranges.iter().any(|range| range.contains(&address))
}

/// An IPv6 subscriber has a whole /64 to pick addresses from, so that is one caller.
pub fn caller(address: IpAddr) -> Caller {
    let name = match address {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => {
            format!("{}/64", Ipv6Addr::from_bits(address.to_bits() >> 64 << 64))
        }
    };
    Caller::new(TenantId::DEFAULT, name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(peer: &str, forwarded: &[&str]) -> String {
        let hops = Vec::from_iter(forwarded.iter().map(|hop| hop.as_bytes()));
        client(peer.parse().unwrap(), &hops, &["10.0.0.0/8".parse().unwrap()]).to_string()
    }

    #[test]
    fn forwarded_addresses_count_only_as_far_as_proxies_are_trusted() {
        assert_eq!(seen("192.0.2.1", &["192.0.2.7"]), "192.0.2.1");
        assert_eq!(seen("10.0.0.1", &[]), "10.0.0.1");
        assert_eq!(seen("::ffff:10.0.0.1", &["192.0.2.7:4711"]), "192.0.2.7");
        assert_eq!(seen("10.0.0.1", &["192.0.2.66", " 192.0.2.7", "10.0.0.2"]), "192.0.2.7");
        assert_eq!(seen("10.0.0.1", &["192.0.2.66", "unknown"]), "10.0.0.1");
    }

    #[test]
    fn an_address_in_both_lists_is_refused() {
        let access = Access {
            allowed_addresses: vec!["192.0.2.0/24".parse().unwrap()],
            disallowed_addresses: vec!["192.0.2.7/32".parse().unwrap()],
            ..Access::default()
        };
        let allowed = |address: &str| is_allowed(address.parse().unwrap(), &access);
        assert!(allowed("192.0.2.1"));
        assert!(!allowed("192.0.2.7"));
        assert!(!allowed("198.51.100.1"));
    }

    #[test]
    fn an_ipv6_network_is_one_caller() {
        let name = |address: &str| caller(address.parse().unwrap()).name;
        assert_eq!(name("2001:db8:0:1::5"), "2001:db8:0:1::/64");
        assert_eq!(name("192.0.2.7"), "192.0.2.7");
    }
}
