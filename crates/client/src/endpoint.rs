//! What can be told from the address of a server.

use icesonde_core::{Problem, Result};
use url::{Host, Url};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddressSpace {
    Loopback,
    Local,
    Public,
}

pub(crate) fn address_space(url: &Url) -> AddressSpace {
    let is_within =
        |name: &str, ends: &[&str]| ends.iter().any(|end| name.rsplit('.').next() == Some(end));
    match url.host() {
        Some(Host::Ipv4(ip)) if ip.is_loopback() => AddressSpace::Loopback,
        Some(Host::Ipv6(ip)) if ip.is_loopback() => AddressSpace::Loopback,
        Some(Host::Domain(name)) if is_within(name, &["localhost"]) => AddressSpace::Loopback,
        Some(Host::Ipv4(ip)) if ip.is_private() || ip.is_link_local() => AddressSpace::Local,
        Some(Host::Ipv6(ip)) if ip.is_unique_local() || ip.is_unicast_link_local() => {
            AddressSpace::Local
        }
        Some(Host::Domain(name))
            if !name.contains('.') || is_within(name, &["local", "internal", "lan", "corp"]) =>
        {
            AddressSpace::Local
        }
        _ => AddressSpace::Public,
    }
}

pub(crate) fn is_amazon(url: &Url) -> bool {
    url.domain()
        .is_some_and(|host| host.ends_with(".amazonaws.com"))
}

/// With no scheme, this computer is reached by HTTP and any other by HTTPS.
pub(crate) fn parse_endpoint(typed: &str, what: &str) -> Result<Url> {
    let invalid = || {
        Problem::bad_input(format!("the {what} is not a web address"))
            .remedy("Write it as https://host or http://host:port.")
    };
    let parse = |text: &str| {
        Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
    };
    if typed.contains("://") {
        return parse(typed)
            .filter(|url| url.username().is_empty() && url.password().is_none())
            .ok_or_else(invalid);
    }
    let is_loopback = address_space(&parse(&format!("http://{typed}")).ok_or_else(invalid)?)
        == AddressSpace::Loopback;
    parse_endpoint(
        &format!("{}://{typed}", if is_loopback { "http" } else { "https" }),
        what,
    )
}
