//! The parts of a URL, as Java's `URI` finds them. A browser's rules would mend and normalise it
//! first.

use std::net::{Ipv4Addr, Ipv6Addr};

use icesonde_core::Result;
use percent_encoding::percent_decode_str;

use super::definition::{Definition, define};
use crate::function::RowArguments;
use crate::problems::{invalid, quoted};
use crate::value::SqlValue;

/// The functions that take URLs apart, and that encode and decode their parameters.
pub(super) const ALL: &[Definition] = &[
    define("url_extract_protocol(varchar) -> varchar", |call| {
        decoded_part(call, |url| url.scheme)
    }),
    define("url_extract_host(varchar) -> varchar", |call| {
        decoded_part(call, |url| {
            url.host_and_port().map_or("", |server| server.host)
        })
    }),
    define("url_extract_path(varchar) -> varchar", |call| {
        decoded_part(call, |url| url.path)
    }),
    define("url_extract_query(varchar) -> varchar", |call| {
        decoded_part(call, |url| url.query)
    }),
    define("url_extract_fragment(varchar) -> varchar", |call| {
        decoded_part(call, |url| url.fragment)
    }),
    define("url_extract_port(varchar) -> bigint", |call| {
        Ok(Url::parse(call.text(0))
            .and_then(|url| url.host_and_port()?.port)
            .into())
    }),
    define(
        "url_extract_parameter(varchar, varchar) -> varchar",
        query_parameter,
    ),
    define("url_encode(varchar) -> varchar", |call| {
        Ok(String::from_iter(form_urlencoded::byte_serialize(call.bytes(0))).into())
    }),
    define("url_decode(varchar) -> varchar", |call| {
        decode_form(call.text(0))
    }),
];

/// The parts of a URL, still escaped. A part that is missing is empty.
struct Url<'a> {
    scheme: &'a str,
    authority: &'a str,
    path: &'a str,
    query: &'a str,
    fragment: &'a str,
}

/// The host and the port in a URL's authority.
struct HostAndPort<'a> {
    host: &'a str,
    port: Option<i32>,
}

impl<'a> Url<'a> {
    /// Gives `None` if the URL is malformed, or has a character that must be escaped.
    fn parse(text: &'a str) -> Option<Self> {
        let is_forbidden = |character: char| {
            character.is_whitespace() || character.is_control() || "\"<>\\^`{|}".contains(character)
        };
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        if text.contains(is_forbidden) || fragment.contains('#') || !has_complete_escapes(text) {
            return None;
        }
        let (scheme, rest) = match rest
            .split_once(':')
            .filter(|(scheme, _)| !scheme.contains(['/', '?']))
        {
            Some((scheme, rest)) if is_scheme(scheme) && !rest.is_empty() => (scheme, rest),
            Some(_) => return None,
            None => ("", rest),
        };
        if !scheme.is_empty() && !rest.starts_with('/') {
            return Some(Self {
                scheme,
                authority: "",
                path: "",
                query: "",
                fragment,
            });
        }
        let (location, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = match location.strip_prefix("//") {
            Some(after) => after.split_at(after.find('/').unwrap_or(after.len())),
            None => ("", location),
        };
        let url = Self {
            scheme,
            authority,
            path,
            query,
            fragment,
        };
        let has_stray_bracket = path.contains(['[', ']'])
            || (authority.contains(['[', ']']) && url.host_and_port().is_none());
        let is_unfinished = rest == "//" && fragment.is_empty();
        (!has_stray_bracket && !is_unfinished).then_some(url)
    }

    /// The host and the port, if the authority is a valid name or address.
    fn host_and_port(&self) -> Option<HostAndPort<'a>> {
        let server = self
            .authority
            .split_once('@')
            .map_or(self.authority, |(_, server)| server);
        let (host, port) = match server.rsplit_once(':') {
            Some(parts) if !server.ends_with(']') => parts,
            _ => (server, ""),
        };
        if !is_valid_host(host) || port.starts_with(['+', '-']) {
            return None;
        }
        let port = if port.is_empty() {
            None
        } else {
            Some(port.parse().ok()?)
        };
        Some(HostAndPort { host, port })
    }
}

/// Whether it is a host name, an IPv4 address, or an IPv6 address in brackets.
fn is_valid_host(host: &str) -> bool {
    let is_label = |label: &str| {
        label.trim_matches('-') == label
            && !label.is_empty()
            && label
                .chars()
                .all(|character| character.is_ascii_alphanumeric() || character == '-')
    };
    let name = host.strip_suffix('.').unwrap_or(host);
    let has_valid_top_level = name
        .rsplit_once('.')
        .is_none_or(|(_, last)| last.starts_with(|first: char| first.is_ascii_alphabetic()));
    let in_brackets = host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));

    (name.split('.').all(is_label) && has_valid_top_level)
        || host.parse::<Ipv4Addr>().is_ok()
        || in_brackets.is_some_and(|address| address.parse::<Ipv6Addr>().is_ok())
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "+-.".contains(character))
}

fn has_complete_escapes(text: &str) -> bool {
    text.split('%')
        .skip(1)
        .all(|after| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

fn decoded_part(call: &RowArguments, choose: for<'a> fn(&Url<'a>) -> &'a str) -> Result<SqlValue> {
    let Some(url) = Url::parse(call.text(0)) else {
        return Ok(SqlValue::Null);
    };
    let decoded = percent_decode_str(choose(&url)).decode_utf8_lossy();
    Ok(decoded.into_owned().into())
}

fn query_parameter(call: &RowArguments) -> Result<SqlValue> {
    let query = Url::parse(call.text(0)).map_or("", |url| url.query);
    if query.is_empty() {
        return Ok(SqlValue::Null);
    }
    for pair in query.split('&') {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        if name == call.text(1) {
            return decode_form(value);
        }
    }
    Ok(SqlValue::Null)
}

fn decode_form(text: &str) -> Result<SqlValue> {
    if !has_complete_escapes(text) {
        return Err(invalid(format!(
            "{} has a % without two hexadecimal digits",
            quoted(text)
        )));
    }
    Ok(percent_decode_str(&text.replace('+', " "))
        .decode_utf8_lossy()
        .into_owned()
        .into())
}
