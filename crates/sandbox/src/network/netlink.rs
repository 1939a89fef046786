//! The few rtnetlink(7) requests that wire up a namespace.

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

use super::rules::Rule;
use crate::error::{Result, Step};

const CREATE: i32 = libc::NLM_F_CREATE | libc::NLM_F_EXCL;
const INET: u8 = libc::AF_INET as u8;

// From the kernel's headers, where the `libc` crate does not have them.
const VETH_INFO_PEER: u16 = 1;
const RTNH_F_ONLINK: u32 = 4;
const FRA_DST: u16 = 1;
const FRA_PRIORITY: u16 = 6;
const FRA_IP_PROTO: u16 = 22;
const FRA_DPORT_RANGE: u16 = 24;
const FR_ACT_TO_TBL: u8 = 1;
const FR_ACT_PROHIBIT: u8 = 8;

/// Configures the network namespace that it was opened in.
pub struct Netlink(OwnedFd);

impl Netlink {
    pub fn open() -> Result<Self> {
        let socket =
            net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None);
        socket.map(Self).step("open a netlink socket")
    }

    /// Joins this namespace and another by a pair of devices, both called `name`.
    pub fn add_veth(&self, name: &str, other_namespace: BorrowedFd<'_>) -> Result<()> {
        let name = attribute(libc::IFLA_IFNAME, name.as_bytes());
        let there = attribute(libc::IFLA_NET_NS_FD, &other_namespace.as_raw_fd().to_ne_bytes());
        let peer = attribute(VETH_INFO_PEER, &[link_header(0, 0), name.clone(), there].concat());
        let kind =
            [attribute(libc::IFLA_INFO_KIND, b"veth"), attribute(libc::IFLA_INFO_DATA, &peer)]
                .concat();
        let parts = [link_header(0, 0), name, attribute(libc::IFLA_LINKINFO, &kind)];
        self.request(libc::RTM_NEWLINK, CREATE, &parts).step("make a veth pair")
    }

    pub fn bring_up(&self, device: &str) -> Result<()> {
        let header = link_header(self.index(device)?, libc::IFF_UP as u32);
        self.request(libc::RTM_NEWLINK, 0, &[header]).step(format_args!("bring {device} up"))
    }

    pub fn add_address(&self, device: &str, address: Ipv4Addr, prefix: u8) -> Result<()> {
        // `struct ifaddrmsg`: family, prefix length, flags, scope, device.
        let header =
            [[INET, prefix, 0, libc::RT_SCOPE_UNIVERSE], self.index(device)?.to_ne_bytes()]
                .concat();
        let parts = [header, attribute(libc::IFA_LOCAL, &address.octets())];
        self.request(libc::RTM_NEWADDR, CREATE, &parts)
            .step(format_args!("give {device} an address"))
    }

    pub fn add_default_route(&self, device: &str, gateway: Ipv4Addr) -> Result<()> {
        let kind =
            [libc::RT_TABLE_MAIN, libc::RTPROT_STATIC, libc::RT_SCOPE_UNIVERSE, libc::RTN_UNICAST];
        let parts = [
            [[INET, 0, 0, 0], kind, RTNH_F_ONLINK.to_ne_bytes()].concat(),
            attribute(libc::RTA_GATEWAY, &gateway.octets()),
            attribute(libc::RTA_OIF, &self.index(device)?.to_ne_bytes()),
        ];
        self.request(libc::RTM_NEWROUTE, CREATE, &parts).step("add a default route")
    }

    /// Rules of lower `priority` are tried first.
    pub fn add_rule(&self, priority: u32, rule: &Rule) -> Result<()> {
        let (table, action) =
            if rule.allow { (libc::RT_TABLE_MAIN, FR_ACT_TO_TBL) } else { (0, FR_ACT_PROHIBIT) };
        let mut parts = vec![
            // `struct fib_rule_hdr`.
            [[INET, rule.to.prefix_len(), 0, 0], [table, 0, 0, action], [0; 4]].concat(),
            attribute(FRA_PRIORITY, &priority.to_ne_bytes()),
            attribute(FRA_DST, &rule.to.addr().octets()),
        ];
        if let Some((protocol, port)) = rule.port {
            parts.push(attribute(FRA_IP_PROTO, &[protocol as u8]));
            parts.push(attribute(FRA_DPORT_RANGE, &port.to_ne_bytes().repeat(2)));
        }
        self.request(libc::RTM_NEWRULE, CREATE, &parts)
            .step(format_args!("add a rule for {}", rule.to))
    }

    fn index(&self, device: &str) -> Result<u32> {
        net::netdevice::name_to_index(&self.0, device)
            .step(format_args!("find the device {device}"))
    }

    fn request(&self, kind: u16, flags: i32, parts: &[Vec<u8>]) -> io::Result<()> {
        const HEADER_BYTES: usize = 16;
        let body = parts.concat();
        let length = ((HEADER_BYTES + body.len()) as u32).to_ne_bytes();
        let flags = ((flags | libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16).to_ne_bytes();
        let message = [&length[..], &kind.to_ne_bytes(), &flags, &[0; 8], &body].concat();
        net::send(&self.0, &message, SendFlags::empty())?;
        // The acknowledgement is a header and then a negated error number, 0 for success.
        let mut reply = [0; HEADER_BYTES + 4];
        net::recv(&self.0, &mut reply, RecvFlags::empty())?;
        let [.., a, b, c, d] = reply;
        match i32::from_ne_bytes([a, b, c, d]) {
            0 => Ok(()),
            errno => Err(io::Error::from_raw_os_error(-errno)),
        }
    }
}

/// `struct ifinfomsg`: family and type, device, flags, and which flags to change.
fn link_header(index: u32, flags: u32) -> Vec<u8> {
    [0, index, flags, flags].map(u32::to_ne_bytes).concat()
}

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let mut bytes = [&(4 + value.len() as u16).to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}
