//! Properties, as they are typed or pasted.

use std::collections::BTreeMap;

use icesonde_core::name::tidy;
use icesonde_core::units::shorten;
use icesonde_core::{Problem, Result};
use icesonde_transaction::actions::update_properties::check_property;

pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}')
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn holds_another(value: &str) -> bool {
    let is_name = |text: &str| {
        text.trim()
            .chars()
            .all(|one| one.is_alphanumeric() || "._-".contains(one))
    };
    match tidy(value) {
        bare if bare == value => bare
            .split(',')
            .skip(1)
            .any(|part| part.split_once('=').is_some_and(|(name, _)| is_name(name))),
        inner => inner.contains(['\'', '"']) && inner.contains('='),
    }
}

/// `name=value` lines, also as they are pasted from SQL.
pub(crate) fn parse(text: &str) -> Result<BTreeMap<String, String>> {
    let mut all = BTreeMap::new();
    for line in lines(text) {
        let line = line
            .strip_suffix(',')
            .filter(|rest| rest.ends_with(['\'', '"']))
            .unwrap_or(line);
        let pair = line
            .split_once('=')
            .map(|(name, value)| (tidy(name), value.trim()))
            .filter(|(name, _)| !name.is_empty());
        let (name, value) = pair.ok_or_else(|| {
            Problem::bad_input(format!(
                "\"{}\" is not written as name=value",
                shorten(line, 60)
            ))
        })?;
        if holds_another(value) {
            return Err(Problem::bad_input("a line seems to hold more than one property")
                .remedy("Put each on a line of its own, or put quotes around a value that only looks so."));
        }
        let value = tidy(value);
        check_property(name, value)?;
        if all
            .insert(name.to_owned(), value.to_owned())
            .is_some_and(|other| other != value)
        {
            return Err(Problem::bad_input(format!("{name} is given two values")));
        }
    }
    Ok(all)
}
