//! A proxy as `HTTPS_PROXY` names one.

use std::io;
use std::sync::{Arc, Mutex};

use base64::prelude::*;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::Port;
use crate::runtime::{Task, block_on};

const LOGIN: &str = "rig:proxy-password-4c1e";

/// Answers CONNECT for those who log in. Whatever host is asked for, it dials that port on loopback.
pub struct ForwardProxy {
    _task: Task,
    tunnels: Arc<Mutex<Vec<String>>>,
    port: Port,
}

impl ForwardProxy {
    pub fn start() -> Self {
        let (port, tunnels) = (Port::reserve(), Arc::<Mutex<Vec<String>>>::default());
        let listener = block_on(TcpListener::bind(port.to_string())).expect("a reserved port is free");
        let shared = tunnels.clone();
        let task = Task::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(serve(BufReader::new(stream), shared.clone()));
            }
        });
        Self { _task: task, tunnels, port }
    }

    /// With the login in it.
    pub fn url(&self) -> String {
        format!("http://{LOGIN}@{}", self.port)
    }

    /// The `HOST:PORT` of each tunnel since the last call.
    pub fn take_tunnels(&self) -> Vec<String> {
        std::mem::take(&mut self.tunnels.lock().unwrap())
    }
}

async fn serve(mut client: BufReader<TcpStream>, tunnels: Arc<Mutex<Vec<String>>>) -> io::Result<()> {
    let head = loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if client.read_line(&mut head).await? == 0 {
                return Ok(());
            }
        }
        if head.contains(&BASE64_STANDARD.encode(LOGIN)) {
            break head;
        }
        let challenge =
            "HTTP/1.1 407 Log in\r\nProxy-Authenticate: Basic realm=\"rig\"\r\nContent-Length: 0\r\n\r\n";
        client.write_all(challenge.as_bytes()).await?;
    };
    let target = head.strip_prefix("CONNECT ").and_then(|rest| rest.split(' ').next());
    let target = target.ok_or(io::ErrorKind::InvalidData)?;
    let port = target.rsplit(':').next().unwrap_or_default();
    let mut server = TcpStream::connect(format!("127.0.0.1:{port}")).await?;
    tunnels.lock().unwrap().push(target.to_owned());
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
