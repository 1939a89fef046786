//! The networks that this process is attached to, which in an image are its container networks.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Mutex, PoisonError};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

/// The flag of a route that leads through a gateway, from `linux/route.h`.
const RTF_GATEWAY: u16 = 2;
/// A VPN sends all traffic to its device with routes wider than this, and those are not subnets.
const SHORTEST_PREFIX: u8 = 8;

#[derive(Default)]
pub struct LocalNetworks {
    last_read: Mutex<Vec<IpNet>>,
}

impl LocalNetworks {
    /// A miss reads the subnets again, since a running container can be connected to a network.
    pub fn contain(&self, peer: IpAddr) -> bool {
        let mut known = self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_local(peer, &known) {
            // A table that is missing, as on a kernel without IPv6, admits nobody.
            let read = |path| fs::read_to_string(path).unwrap_or_default();
            *known = subnets(&read("/proc/net/route"), &read("/proc/net/if_inet6"));
        }
        is_local(peer, &known)
    }
}

fn is_local(peer: IpAddr, subnets: &[IpNet]) -> bool {
    let peer = peer.to_canonical();
    peer.is_loopback() || subnets.iter().any(|subnet| subnet.contains(&peer))
}

fn subnets(ipv4_routes: &str, ipv6_addresses: &str) -> Vec<IpNet> {
    let ipv4 = ipv4_routes.lines().filter_map(ipv4_subnet).map(IpNet::V4);
    let ipv6 = ipv6_addresses.lines().filter_map(ipv6_subnet).map(IpNet::V6);
    ipv4.chain(ipv6).filter(|subnet| subnet.prefix_len() >= SHORTEST_PREFIX).collect()
}

/// The kernel gives the subnet of each interface a route with no gateway.
fn ipv4_subnet(route: &str) -> Option<Ipv4Net> {
    let [_, destination, _, flags, _, _, _, mask, ..] =
        Vec::from_iter(route.split_whitespace())[..]
    else {
        return None;
    };
    let address = |hex| Some(Ipv4Addr::from(u32::from_str_radix(hex, 16).ok()?.to_ne_bytes()));
    let is_direct = u16::from_str_radix(flags, 16).ok()? & RTF_GATEWAY == 0;
    Ipv4Net::with_netmask(address(destination)?, address(mask)?).ok().filter(|_| is_direct)
}

fn ipv6_subnet(line: &str) -> Option<Ipv6Net> {
    let [address, _, prefix, ..] = Vec::from_iter(line.split_whitespace())[..] else { return None };
    let address = Ipv6Addr::from_bits(u128::from_str_radix(address, 16).ok()?);
    Ipv6Net::new(address, u8::from_str_radix(prefix, 16).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_and_the_subnets_of_interfaces_are_local() {
        let routes = "\
            Iface Destination Gateway  Flags RefCnt Use Metric Mask     MTU Window IRTT
            eth0  00000000    010012AC 0003  0      0   0      00000000 0   0      0
            eth0  000012AC    00000000 0001  0      0   0      0000FFFF 0   0      0
            eth1  000200C0    00000000 0001  0      0   0      00FFFFFF 0   0      0
            eth1  0000000A    010200C0 0003  0      0   0      000000FF 0   0      0
            tun0  00000080    00000000 0001  0      0   0      00000080 0   0      0";
        let addresses = "20010db8000000010000000000000002 0b 40 00 80 eth0";
        let subnets = subnets(routes, addresses);
        for peer in
            "127.0.0.1 ::1 172.18.0.1 ::ffff:172.18.9.9 192.0.2.7 2001:db8:0:1::1".split(' ')
        {
            assert!(is_local(peer.parse().unwrap(), &subnets), "{peer}");
        }
        for peer in "172.19.0.1 192.168.1.5 10.0.0.1 ::ffff:10.0.0.1 2001:db8:0:2::1".split(' ') {
            assert!(!is_local(peer.parse().unwrap(), &subnets), "{peer}");
        }
    }
}
