//! One interface to TCP and Unix sockets.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, io};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, UnixListener, UnixStream};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

impl Address {
    /// Returns whether only this machine, or this Pod, can reach the address.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Tcp(address) => address.ip().to_canonical().is_loopback(),
            Self::Unix(_) => true,
        }
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address = match text.split_once(':') {
            Some(("unix", path)) if !path.is_empty() => Some(Self::Unix(path.into())),
            Some(("localhost", port)) => {
                port.parse().ok().map(|port| Self::Tcp((Ipv4Addr::LOCALHOST, port).into()))
            }
            _ => text.parse().ok().map(Self::Tcp),
        };
        address.ok_or("expected IP:PORT, such as 127.0.0.1:8080 or 0.0.0.0:8443, or unix:PATH")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => address.fmt(f),
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
        }
    }
}

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Socket {
    pub address: Address,
    bound: Bound,
}

enum Bound {
    Tcp(TcpListener),
    Unix(UnixListener),
}

impl Socket {
    pub async fn bind(address: &Address) -> io::Result<Self> {
        match address {
            Address::Tcp(address) => {
                let listener = bind_tcp(*address).await?;
                let address = Address::Tcp(listener.local_addr()?);
                Ok(Self { address, bound: Bound::Tcp(listener) })
            }
            Address::Unix(path) => {
                if is_abandoned_socket(path).await {
                    std::fs::remove_file(path)?;
                }
                Ok(Self { address: address.clone(), bound: Bound::Unix(UnixListener::bind(path)?) })
            }
        }
    }

    pub async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        match &self.bound {
            Bound::Tcp(listener) => {
                let (stream, _) = listener.accept().await?;
                _ = stream.set_nodelay(true);
                Ok(Box::new(stream))
            }
            Bound::Unix(listener) => Ok(Box::new(listener.accept().await?.0)),
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let Address::Unix(path) = &self.address {
            _ = std::fs::remove_file(path);
        }
    }
}

/// `[::]` is every address of both families, so it is IPv4's alone on a kernel without IPv6.
async fn bind_tcp(mut address: SocketAddr) -> io::Result<TcpListener> {
    if address.ip() == Ipv6Addr::UNSPECIFIED && TcpSocket::new_v6().is_err() {
        address.set_ip(Ipv4Addr::UNSPECIFIED.into());
    }
    TcpListener::bind(address).await
}

/// A process that was killed leaves its socket behind. Any other file is not ours to remove.
async fn is_abandoned_socket(path: &Path) -> bool {
    let refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket())
        && UnixStream::connect(path).await.is_err_and(refused)
}
