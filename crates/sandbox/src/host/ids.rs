//! Host user ids for slots, held under a lock so that two workers never share one.

use std::ops::Range;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use crate::error::{Error, Result, Step};
use crate::protocol::Ids;

/// Ranges that systemd's and Debian's conventions give to no user, service or container. The
/// second is for containers that have only 65,536 ids.
const UNASSIGNED: [Range<u32>; 2] = [0x7000_0000..0x7800_0000, 60_706..61_184];
const IDS_PER_SLOT: u32 = 2;
const TRIES: usize = 4096;

#[derive(Debug)]
pub struct LockedIds {
    pub ids: Ids,
    /// An abstract socket name: it needs no writable folder and is freed however its holder ends.
    _lock: UnixDatagram,
}

impl LockedIds {
    pub fn take() -> Result<Self> {
        let read = |path| std::fs::read_to_string(path).step(format_args!("read {path}"));
        let (users, groups) = (read("/proc/self/uid_map")?, read("/proc/self/gid_map")?);
        let Some(range) =
            UNASSIGNED.into_iter().find(|range| maps(&users, range) && maps(&groups, range))
        else {
            return Err(Error::Unusable {
                cause: "this user namespace has no user ids to spare for slots".to_owned(),
                remedy: "Give it at least 65,536 ids, or start Gavel in it as an ordinary user."
                    .to_owned(),
            });
        };
        // Ids are picked at random, since workers in other containers share the ids but cannot see
        // the locks.
        let pick =
            || range.start + fastrand::u32(..range.len() as u32 / IDS_PER_SLOT) * IDS_PER_SLOT;
        (0..TRIES)
            .find_map(|_| Self::lock(pick()))
            .ok_or_else(|| Error::fault("every user id for slots is taken"))
    }

    /// The ids that a dead worker's slot had, unless they are in use again or are no slot's.
    pub fn take_over(first: u32) -> Option<Self> {
        let is_a_slots = UNASSIGNED.iter().any(|range| range.contains(&first));
        Self::lock(first).filter(|_| is_a_slots && first.is_multiple_of(IDS_PER_SLOT))
    }

    fn lock(first: u32) -> Option<Self> {
        let name = SocketAddr::from_abstract_name(format!("gavel-user-{first}")).ok()?;
        Some(Self {
            ids: Ids { program: first, guard: first + 1 },
            _lock: UnixDatagram::bind_addr(&name).ok()?,
        })
    }
}

/// Whether one line of an id map holds all of `range`.
fn maps(map: &str, range: &Range<u32>) -> bool {
    map.lines().any(|line| {
        let numbers: Vec<u64> = line.split_whitespace().filter_map(|word| word.parse().ok()).collect();
        matches!(numbers[..], [first, _, count] if first <= range.start.into() && first + count >= range.end.into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_container_gets_the_low_range() {
        let usable = |map| UNASSIGNED.map(|range| maps(map, &range));
        assert_eq!(usable("0 0 4294967295\n"), [true, true]);
        assert_eq!(usable("0 1000 1\n1 100000 65536\n"), [false, true]);
        assert_eq!(usable("0 1000 1\n"), [false, false]);
    }

    #[test]
    fn a_held_id_cannot_be_claimed_again() {
        let first = UNASSIGNED[0].end + fastrand::u32(..1 << 20);
        let held = LockedIds::lock(first).unwrap();
        assert!(LockedIds::lock(first).is_none());
        drop(held);
        assert!(LockedIds::lock(first).is_some());
    }
}
