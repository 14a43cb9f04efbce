//! Parses IP addresses and CIDR ranges.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::error::{EvalError, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cidr {
    /// The address is kept as written, so it may have bits set after the prefix.
    pub address: IpAddr,
    pub length: u8,
}

/// Kubernetes refuses IPv4 addresses that are spelt as IPv6.
pub fn address(text: &str) -> Result<IpAddr> {
    let parsed = text.parse::<IpAddr>().ok().filter(|address| address.to_canonical() == *address);
    parsed.ok_or_else(|| EvalError::new("IP Address parse error during conversion from string"))
}

impl Cidr {
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = text.split_once('/').and_then(|(start, digits)| {
            let (address, length) = (address(start).ok()?, digits.parse::<u8>().ok()?);
            let fits = length <= if address.is_ipv4() { 32 } else { 128 };
            (fits && length.to_string() == digits).then_some(Self { address, length })
        });
        parsed.ok_or_else(|| {
            EvalError::new("network address parse error during conversion from string")
        })
    }

    pub fn mask(self, address: IpAddr) -> IpAddr {
        let bits = !u128::MAX.checked_shr(self.length.into()).unwrap_or(0);
        match address {
            IpAddr::V4(address) => (address & Ipv4Addr::from_bits((bits >> 96) as u32)).into(),
            IpAddr::V6(address) => (address & Ipv6Addr::from_bits(bits)).into(),
        }
    }

    pub fn contains(self, address: IpAddr) -> bool {
        self.mask(address) == self.mask(self.address)
    }

    pub fn covers(self, inner: Self) -> bool {
        self.length <= inner.length && self.contains(inner.address)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.length)
    }
}
