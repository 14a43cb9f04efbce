//! IP addresses and CIDR ranges.

use std::net::{IpAddr, Ipv4Addr};

use crate::error::mismatch;
use crate::types::network::{Cidr, address};
use crate::value::Value::{self, Bool, Int, Ip, Str};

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

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}
