//! What can be told from the address of a server.

use icesonde_core::{Problem, Result};
use url::{Host, Url};

/// How private the network of a host is. The variants go from the most private to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddressSpace {
    /// The host is this computer.
    Loopback,
    /// The host is on a private network.
    Local,
    /// The host is on the internet, as far as its name shows.
    Public,
}

/// Tells a host's network by its IP address, or guesses it from its name.
pub(crate) fn address_space(url: &Url) -> AddressSpace {
    match url.host() {
        Some(Host::Ipv4(ip)) if ip.is_loopback() => AddressSpace::Loopback,
        Some(Host::Ipv4(ip)) if ip.is_private() || ip.is_link_local() => AddressSpace::Local,
        Some(Host::Ipv6(ip)) if ip.is_loopback() => AddressSpace::Loopback,
        Some(Host::Ipv6(ip)) if ip.is_unique_local() || ip.is_unicast_link_local() => {
            AddressSpace::Local
        }
        Some(Host::Domain(name)) => match name.rsplit('.').next() {
            Some("localhost") => AddressSpace::Loopback,
            Some("local" | "internal" | "lan" | "corp") => AddressSpace::Local,
            _ if !name.contains('.') => AddressSpace::Local,
            _ => AddressSpace::Public,
        },
        _ => AddressSpace::Public,
    }
}

/// Whether the URL's host is one of Amazon's, in China too.
pub(crate) fn is_amazon(url: &Url) -> bool {
    is_in_domain(url, ".amazonaws.com") || is_in_domain(url, ".amazonaws.com.cn")
}

/// Whether the URL's host ends in `suffix`, which starts with a dot.
pub(crate) fn is_in_domain(url: &Url, suffix: &str) -> bool {
    url.domain().is_some_and(|host| host.ends_with(suffix))
}

/// Gives the host of one of Amazon's services in a region.
pub(crate) fn amazon_host(service: &str, region: &str) -> String {
    let country = if region.starts_with("cn-") { ".cn" } else { "" };
    format!("{service}.{region}.amazonaws.com{country}")
}

/// Reads a server's address, which an error calls by `label`. With no scheme, this computer is
/// reached by HTTP and any other by HTTPS.
pub(crate) fn parse_endpoint(typed: &str, label: &str) -> Result<Url> {
    let invalid = || {
        Problem::bad_input(format!("the {label} is not a web address"))
            .with_remedy("Write the address as https://host or http://host:port.")
    };
    if typed.contains("://") {
        return parse_http_url(typed)
            .filter(|url| url.username().is_empty() && url.password().is_none())
            .ok_or_else(invalid);
    }

    let as_http = parse_http_url(&format!("http://{typed}")).ok_or_else(invalid)?;
    let scheme = match address_space(&as_http) {
        AddressSpace::Loopback => "http",
        AddressSpace::Local | AddressSpace::Public => "https",
    };
    parse_endpoint(&format!("{scheme}://{typed}"), label)
}

fn parse_http_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}
