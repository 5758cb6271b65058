//! Parses properties, as they are typed or pasted.

use std::collections::BTreeMap;

use icesonde_core::name::trim_pasted;
use icesonde_core::units::shorten;
use icesonde_core::{Problem, Result};
use icesonde_transaction::actions::update_properties::check_property;

/// Splits text into trimmed lines, and leaves out blank ones and comments that start with `#`.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}')
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Tells whether a value looks as if a second `name=value` had been put on its line.
fn holds_another_property(value: &str) -> bool {
    let unquoted = trim_pasted(value);
    if unquoted != value {
        return unquoted.contains(['\'', '"']) && unquoted.contains('=');
    }
    let is_name = |text: &str| {
        text.trim()
            .chars()
            .all(|letter| letter.is_alphanumeric() || "._-".contains(letter))
    };
    value
        .split(',')
        .skip(1)
        .any(|part| part.split_once('=').is_some_and(|(name, _)| is_name(name)))
}

/// Parses `name=value` lines, also as they are pasted from SQL, and checks each property.
pub(crate) fn parse(text: &str) -> Result<BTreeMap<String, String>> {
    let mut properties = BTreeMap::new();
    for line in lines(text) {
        // In SQL, a comma follows each quoted value but the last.
        let line = line
            .strip_suffix(',')
            .filter(|rest| rest.ends_with(['\'', '"']))
            .unwrap_or(line);
        let pair = line
            .split_once('=')
            .map(|(name, value)| (trim_pasted(name), value.trim()))
            .filter(|(name, _)| !name.is_empty());
        let Some((name, value)) = pair else {
            let detail = format!("\"{}\" is not written as name=value", shorten(line, 60));
            return Err(Problem::bad_input(detail));
        };
        if holds_another_property(value) {
            let problem = Problem::bad_input("a line seems to contain more than one property");
            return Err(problem.with_remedy(
                "Put each property on its own line. If the line is one property, put quotes around \
                 its value.",
            ));
        }

        let value = trim_pasted(value);
        check_property(name, value)?;
        insert_once(&mut properties, name, value)?;
    }
    Ok(properties)
}

/// Adds a property, and fails if it already has another value.
pub(crate) fn insert_once(
    properties: &mut BTreeMap<String, String>,
    name: &str,
    value: &str,
) -> Result<()> {
    let earlier = properties.insert(name.to_owned(), value.to_owned());
    if earlier.is_some_and(|earlier| earlier != value) {
        return Err(Problem::bad_input(format!("{name} is given two values")));
    }
    Ok(())
}
