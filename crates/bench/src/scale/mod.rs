//! How a server holds up: at rest, over time, with a long history, large input and a full queue,
//! what it writes to disk, and what a key costs.

mod disk;
mod history;
mod keys;
mod lists;
mod resources;
mod timing;

use anyhow::Result;

pub use self::disk::disk;
pub use self::history::history;
pub use self::keys::keys;
pub use self::lists::lists;
pub use self::resources::{idle, soak};
pub use self::timing::timing;
use crate::client::Server;
use crate::rounds::{Contender, Pace, interleave};
use crate::{programs, report};

/// Compares a large input with a small one, by the time for each byte.
pub fn stdin(servers: &[Server], samples: Option<usize>) -> Result<()> {
    let pace = Pace { samples: samples.unwrap_or(7), burst: 1, clients: 1 };
    for server in servers {
        let client = &server.connect()?;
        let contenders = [3, 30].map(|megabytes| {
            Contender::new(&server.name, move |_| {
                Ok(client.run(&programs::line_count(megabytes))?.took)
            })
        });
        if let [small, large] = &interleave(&contenders, pace)?[..] {
            report::times("3 MB of stdin", small, 1.0, "");
            report::times("30 MB, per byte", large, large.median() / 10.0 / small.median(), "1.0");
        }
    }
    Ok(())
}
