//! The parts of a URL, as Java's `URI` finds them. A browser's rules would mend and normalise it first.

use std::net::{Ipv4Addr, Ipv6Addr};

use icesonde_core::Result;
use percent_encoding::percent_decode_str;

use super::definition::{Definition, define};
use crate::function::RowArguments;
use crate::problems::{invalid, quoted};
use crate::value::SqlValue;

pub(super) const ALL: &[Definition] = &[
    define("url_extract_protocol(varchar) -> varchar", |call| {
        part(call, |url| url.scheme)
    }),
    define("url_extract_host(varchar) -> varchar", |call| {
        part(call, |url| url.server().map_or("", |(host, _)| host))
    }),
    define("url_extract_path(varchar) -> varchar", |call| {
        part(call, |url| url.path)
    }),
    define("url_extract_query(varchar) -> varchar", |call| {
        part(call, |url| url.query)
    }),
    define("url_extract_fragment(varchar) -> varchar", |call| {
        part(call, |url| url.fragment)
    }),
    define("url_extract_port(varchar) -> bigint", |call| {
        Ok(Url::parse(call.text(0))
            .and_then(|url| url.server()?.1)
            .into())
    }),
    define(
        "url_extract_parameter(varchar, varchar) -> varchar",
        parameter,
    ),
    define("url_encode(varchar) -> varchar", |call| {
        Ok(String::from_iter(form_urlencoded::byte_serialize(call.bytes(0))).into())
    }),
    define("url_decode(varchar) -> varchar", |call| {
        decode_form(call.text(0))
    }),
];

/// A part that is missing is empty.
struct Url<'a> {
    scheme: &'a str,
    authority: &'a str,
    path: &'a str,
    query: &'a str,
    fragment: &'a str,
}

impl<'a> Url<'a> {
    /// `None` if it has a character that must be escaped.
    fn parse(text: &'a str) -> Option<Self> {
        let is_forbidden =
            |one: char| one.is_whitespace() || one.is_control() || "\"<>\\^`{|}".contains(one);
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        if text.contains(is_forbidden) || fragment.contains('#') || !has_whole_escapes(text) {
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
        let has_stray_bracket =
            path.contains(['[', ']']) || (authority.contains(['[', ']']) && url.server().is_none());
        let is_unfinished = rest == "//" && fragment.is_empty();
        (!has_stray_bracket && !is_unfinished).then_some(url)
    }

    /// The host and the port, if the authority is a valid name or address.
    fn server(&self) -> Option<(&'a str, Option<i32>)> {
        let server = self
            .authority
            .split_once('@')
            .map_or(self.authority, |(_, server)| server);
        let (host, port) = server
            .rsplit_once(':')
            .filter(|_| !server.ends_with(']'))
            .unwrap_or((server, ""));
        let is_label = |label: &str| {
            label.trim_matches('-') == label
                && !label.is_empty()
                && label
                    .chars()
                    .all(|one| one.is_ascii_alphanumeric() || one == '-')
        };
        let name = host.strip_suffix('.').unwrap_or(host);
        let ends_well = name
            .rsplit_once('.')
            .is_none_or(|(_, last)| last.starts_with(|first: char| first.is_ascii_alphabetic()));
        let in_brackets = host
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        let is_valid = (name.split('.').all(is_label) && ends_well)
            || host.parse::<Ipv4Addr>().is_ok()
            || in_brackets.is_some_and(|address| address.parse::<Ipv6Addr>().is_ok());
        let port = if port.is_empty() {
            None
        } else {
            Some(
                port.parse()
                    .ok()
                    .filter(|_| !port.starts_with(['+', '-']))?,
            )
        };
        is_valid.then_some((host, port))
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .chars()
            .all(|one| one.is_ascii_alphanumeric() || "+-.".contains(one))
}

fn has_whole_escapes(text: &str) -> bool {
    text.split('%')
        .skip(1)
        .all(|after| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

fn part(call: &RowArguments, choose: for<'a> fn(&Url<'a>) -> &'a str) -> Result<SqlValue> {
    Ok(Url::parse(call.text(0))
        .map(|url| {
            percent_decode_str(choose(&url))
                .decode_utf8_lossy()
                .into_owned()
        })
        .into())
}

fn parameter(call: &RowArguments) -> Result<SqlValue> {
    let query = Url::parse(call.text(0))
        .map(|url| url.query)
        .filter(|query| !query.is_empty());
    let mut pairs = query
        .into_iter()
        .flat_map(|query| query.split('&'))
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    pairs
        .find(|(name, _)| *name == call.text(1))
        .map_or(Ok(SqlValue::Null), |(_, value)| decode_form(value))
}

fn decode_form(text: &str) -> Result<SqlValue> {
    if !has_whole_escapes(text) {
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
