//! Listeners for probes to aim at. Each answers whatever it is sent, until the tests end.

use std::io::{self, Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::thread;

fn answer(connections: impl Iterator<Item = io::Result<impl Read + Write>>) {
    for mut connection in connections.flatten() {
        let _ = connection.read(&mut [0; 64]).and_then(|_| connection.write(b"!"));
    }
}

/// Gives its port.
pub fn tcp(listener: TcpListener) -> String {
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || answer(listener.incoming()));
    port.to_string()
}

pub fn unix(listener: UnixListener) {
    thread::spawn(move || answer(listener.incoming()));
}

/// Answers each datagram with `reply` of it, and gives its port.
pub fn udp(socket: UdpSocket, reply: fn(&[u8]) -> Vec<u8>) -> String {
    let port = socket.local_addr().unwrap().port();
    thread::spawn(move || {
        let mut buffer = [0; 512];
        while let Ok((length, sender)) = socket.recv_from(&mut buffer) {
            let _ = socket.send_to(&reply(&buffer[..length]), sender);
        }
    });
    port.to_string()
}
