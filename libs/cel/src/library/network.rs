//! IP addresses and CIDR ranges.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::Value::{self, Bool, Int, Ip, Str};
use crate::operators::mismatch;
use crate::{EvalError, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cidr {
    /// As written: it may have bits set after the prefix.
    address: IpAddr,
    length: u8,
}

overloads! { arena;
    Function "ip"(Str(text)) => Ip(arena.keep(address(text)?));
    Function "isIP"(Str(text)) => Bool(address(text).is_ok());
    Function "ip.isCanonical"(Str(text)) => Bool(address(text)?.to_string() == text);
    Method "family"(Ip(address)) => Int(if address.is_ipv4() { 4 } else { 6 });
    Method "isUnspecified"(Ip(address)) => Bool(address.is_unspecified());
    Method "isLoopback"(Ip(address)) => Bool(address.is_loopback());
    Method "isLinkLocalUnicast"(Ip(address)) => Bool(is_link_local(*address));
    Method "isLinkLocalMulticast"(Ip(address)) => Bool(match address {
        IpAddr::V4(address) => address.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    });
    Method "isGlobalUnicast"(Ip(address)) => {
        let special = address.is_unspecified() || address.is_loopback() || address.is_multicast();
        Bool(!special && !is_link_local(*address) && *address != Ipv4Addr::BROADCAST)
    };

    Function "cidr"(Str(text)) => Value::Cidr(arena.keep(Cidr::parse(text)?));
    Function "isCIDR"(Str(text)) => Bool(Cidr::parse(text).is_ok());
    Method "ip"(Value::Cidr(range)) => Ip(&range.address);
    Method "prefixLength"(Value::Cidr(range)) => Int(range.length.into());
    Method "masked"(Value::Cidr(range)) => Value::Cidr(arena.keep(Cidr { address: range.mask(range.address), ..*range }));
    Method "containsIP"(Value::Cidr(range), Ip(address)) => Bool(range.contains(*address));
    Method "containsIP"(Value::Cidr(range), Str(text)) => Bool(range.contains(address(text).or_else(|_| mismatch())?));
    Method "containsCIDR"(Value::Cidr(range), Value::Cidr(inner)) => Bool(range.covers(*inner));
    Method "containsCIDR"(Value::Cidr(range), Str(text)) => Bool(range.covers(Cidr::parse(text)?));
}

/// Kubernetes refuses IPv4 addresses that are spelt as IPv6.
fn address(text: &str) -> Result<IpAddr> {
    let parsed = text.parse::<IpAddr>().ok().filter(|address| address.to_canonical() == *address);
    parsed.ok_or_else(|| EvalError::new("IP Address parse error during conversion from string"))
}

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

impl Cidr {
    fn parse(text: &str) -> Result<Self> {
        let parsed = text.split_once('/').and_then(|(start, digits)| {
            let (address, length) = (address(start).ok()?, digits.parse::<u8>().ok()?);
            let fits = length <= if address.is_ipv4() { 32 } else { 128 };
            (fits && length.to_string() == digits).then_some(Self { address, length })
        });
        parsed.ok_or_else(|| {
            EvalError::new("network address parse error during conversion from string")
        })
    }

    fn mask(self, address: IpAddr) -> IpAddr {
        let bits = !u128::MAX.checked_shr(self.length.into()).unwrap_or(0);
        match address {
            IpAddr::V4(address) => (address & Ipv4Addr::from_bits((bits >> 96) as u32)).into(),
            IpAddr::V6(address) => (address & Ipv6Addr::from_bits(bits)).into(),
        }
    }

    fn contains(self, address: IpAddr) -> bool {
        self.mask(address) == self.mask(self.address)
    }

    fn covers(self, inner: Self) -> bool {
        self.length <= inner.length && self.contains(inner.address)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.length)
    }
}
