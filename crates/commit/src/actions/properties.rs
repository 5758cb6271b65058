//! A table's properties.

use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::Result;
use icesonde_core::name::tidy;
use icesonde_protocol::cell::Cell;
use icesonde_protocol::diagnosis::Engine;
use icesonde_protocol::units::shorten;
use icesonde_spec::name_mapping;

use super::Setting;
use crate::base::Base;
use crate::plan::{Plan, code};
use crate::update::Update;
use crate::{bad_input, refused};

pub(super) const GC_ENABLED: &str = "gc.enabled";
/// Engines show these among the properties, but they are fields of the metadata.
const RESERVED: [&str; 9] = [
    "format-version",
    "uuid",
    "snapshot-count",
    "current-snapshot-id",
    "current-snapshot-summary",
    "current-snapshot-timestamp-ms",
    "current-schema",
    "default-partition-spec",
    "default-sort-order",
];
const MODES: &[&str] = &["copy-on-write", "merge-on-read"];
const WORDS: [(&str, &[&str]); 6] = [
    ("write.delete.mode", MODES),
    ("write.update.mode", MODES),
    ("write.merge.mode", MODES),
    ("write.format.default", &["parquet", "orc", "avro"]),
    ("write.distribution-mode", &["none", "hash", "range"]),
    ("write.metadata.compression-codec", &["none", "gzip"]),
];

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}')
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn holds_another(value: &str) -> bool {
    let is_name = |text: &str| text.trim().chars().all(|one| one.is_alphanumeric() || "._-".contains(one));
    match tidy(value) {
        bare if bare == value => {
            bare.split(',').skip(1).any(|part| part.split_once('=').is_some_and(|(name, _)| is_name(name)))
        }
        inner => inner.contains(['\'', '"']) && inner.contains('='),
    }
}

/// `name=value` lines, also as they are pasted from SQL.
pub(super) fn parse(text: &str) -> Result<BTreeMap<String, String>> {
    let mut all = BTreeMap::new();
    for line in lines(text) {
        let line = line.strip_suffix(',').filter(|rest| rest.ends_with(['\'', '"'])).unwrap_or(line);
        let pair =
            line.split_once('=').map(|(name, value)| (tidy(name), value.trim())).filter(|(name, _)| !name.is_empty());
        let (name, value) =
            pair.ok_or_else(|| bad_input(format!("\"{}\" is not written as name=value", shorten(line, 60))))?;
        if holds_another(value) {
            return Err(bad_input("a line seems to hold more than one property")
                .remedy("Put each on a line of its own, or put quotes around a value that only looks so."));
        }
        let value = tidy(value);
        check(name, value)?;
        if all.insert(name.to_owned(), value.to_owned()).is_some_and(|other| other != value) {
            return Err(bad_input(format!("{name} is given two values")));
        }
    }
    Ok(all)
}

/// A value that does not parse stops every engine that writes the table.
fn check(name: &str, value: &str) -> Result<()> {
    if RESERVED.contains(&name) {
        return Err(refused(format!("{name} is not a property, and is not changed here"), "Use an engine for this."));
    }
    let ends = |ends: &[&str]| {
        ["write.", "read.", "commit.", "history.", "gc."].iter().any(|start| name.starts_with(start))
            && ends.iter().any(|end| name.ends_with(end))
    };
    let least = if ends(&["-bytes", "target-size", "min-snapshots-to-keep", "versions-max"]) {
        Some(1)
    } else {
        ends(&["-ms", "num-retries", "min-count-to-merge"]).then_some(0)
    };
    let words = WORDS
        .iter()
        .find(|(own, _)| *own == name)
        .map(|(_, words)| *words)
        .or(ends(&["enabled"]).then_some(&["true", "false"]));
    let wanted = match (least, words) {
        (Some(least), _) if !value.parse::<i64>().is_ok_and(|number| number >= least) => {
            format!("a whole number of at least {least}, in digits alone")
        }
        (_, Some(words)) if !words.iter().any(|word| word.eq_ignore_ascii_case(value)) => words.join(" or "),
        _ if name == name_mapping::PROPERTY && name_mapping::parse(value).is_err() => {
            "a name mapping in JSON".to_owned()
        }
        _ => return Ok(()),
    };
    Err(bad_input(format!("{name} cannot be \"{}\"", shorten(value, 40))).remedy(format!("Give {wanted}.")))
}

pub(super) fn updates(set: BTreeMap<String, String>, removed: Vec<String>) -> impl Iterator<Item = Update> {
    let removal = (!removed.is_empty()).then_some(Update::RemoveProperties(removed));
    removal.into_iter().chain((!set.is_empty()).then_some(Update::SetProperties(set)))
}

pub(super) fn set(setting: Setting, base: &Base) -> Result<Plan> {
    let (old, text) = (&base.metadata().properties, |name| setting.options().text(name).unwrap_or_default());
    let mut set = parse(text("set"))?;
    let removed = BTreeSet::from_iter(
        lines(text("remove")).flat_map(|line| line.split(',')).map(tidy).filter(|name| !name.is_empty()),
    );
    if let Some(name) = removed.iter().find(|name| !old.contains_key(**name) || set.contains_key(**name)) {
        return Err(bad_input(format!("{name} cannot be removed, as the table lacks it or it is also to be set")));
    } else if set.is_empty() && removed.is_empty() {
        return Err(super::missing("a property to set or remove"));
    }
    set.retain(|name, value| old.get(name) != Some(value));
    if set.is_empty() && removed.is_empty() {
        return Ok(Plan::nothing("Set properties", "The table has these values already."));
    }
    let changes = Vec::from_iter(
        set.iter().map(|(name, value)| (&**name, Some(value))).chain(removed.iter().map(|name| (*name, None))),
    );
    let is_off = |value: Option<&String>| value.is_some_and(|value| !value.trim().eq_ignore_ascii_case("true"));
    let allows_gc =
        changes.iter().any(|(name, value)| *name == GC_ENABLED && is_off(old.get(GC_ENABLED)) && !is_off(*value));
    let cell = |value: Option<&String>| value.map_or(Cell::text("not set"), code);
    let statements = setting.statements(|dialect, table| {
        let pairs = Vec::from_iter(
            set.iter().map(|(name, value)| format!("{} = {}", dialect.string(name), dialect.string(value))),
        );
        let lists = [("SET", pairs), ("UNSET", removed.iter().map(|name| dialect.string(name)).collect())];
        let sql = lists
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(verb, list)| format!("ALTER TABLE {table} {verb} TBLPROPERTIES ({})", list.join(", ")));
        (dialect.0 == Engine::Spark).then(|| sql.collect())
    });
    Ok(Plan::updating(
        "Set properties",
        updates(set.clone(), removed.iter().map(|name| (*name).to_owned()).collect()).collect(),
    )
    .table(
        ["Property", "Before", "After"],
        changes.iter().map(|(name, value)| [code(name), cell(old.get(*name)), cell(*value)]),
    )
    .warn_if(allows_gc, "Files of this table can then be deleted. Be sure that no other table or catalog uses them.")
    .or_run(statements))
}
