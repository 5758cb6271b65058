//! A table's properties.

use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::units::shorten;
use icesonde_core::{Problem, Result};
use icesonde_spec::name_mapping;

use crate::base::BaseVersion;
use crate::context::missing;
use crate::metadata_update::MetadataUpdate;
use crate::planned::Planned;

/// The property that lets engines delete a table's files.
pub const GC_ENABLED: &str = "gc.enabled";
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

/// A value that does not parse stops every engine that writes the table.
pub fn check_property(name: &str, value: &str) -> Result<()> {
    if RESERVED.contains(&name) {
        return Err(Problem::refused(
            format!("{name} is not a property, and is not changed here"),
            "Use an engine for this.",
        ));
    }
    let ends = |ends: &[&str]| {
        ["write.", "read.", "commit.", "history.", "gc."]
            .iter()
            .any(|start| name.starts_with(start))
            && ends.iter().any(|end| name.ends_with(end))
    };
    let least = if ends(&[
        "-bytes",
        "target-size",
        "min-snapshots-to-keep",
        "versions-max",
    ]) {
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
        (_, Some(words)) if !words.iter().any(|word| word.eq_ignore_ascii_case(value)) => {
            words.join(" or ")
        }
        _ if name == name_mapping::PROPERTY && name_mapping::parse(value).is_err() => {
            "a name mapping in JSON".to_owned()
        }
        _ => return Ok(()),
    };
    Err(
        Problem::bad_input(format!("{name} cannot be \"{}\"", shorten(value, 40)))
            .remedy(format!("Give {wanted}.")),
    )
}

pub(super) fn updates(
    set: BTreeMap<String, String>,
    removed: Vec<String>,
) -> impl Iterator<Item = MetadataUpdate> {
    let removal = (!removed.is_empty()).then_some(MetadataUpdate::RemoveProperties(removed));
    removal
        .into_iter()
        .chain((!set.is_empty()).then_some(MetadataUpdate::SetProperties(set)))
}

/// Sets some properties and removes others. Each value has passed [`check_property`].
pub struct UpdateProperties {
    /// The new values, by name.
    pub set: BTreeMap<String, String>,
    /// The names to remove.
    pub remove: BTreeSet<String>,
}

/// One property that an [`UpdateProperties`] changes.
#[derive(PartialEq)]
pub struct PropertyChange {
    /// Its name.
    pub name: String,
    /// Its value now, if it is set.
    pub before: Option<String>,
    /// Its value afterwards, or `None` if it is removed.
    pub after: Option<String>,
}

impl PropertyChange {
    /// Whether it lets the table's files be deleted, which the table forbids now.
    pub fn enables_gc(&self) -> bool {
        let is_off = |value: &Option<String>| {
            value
                .as_ref()
                .is_some_and(|value| !value.trim().eq_ignore_ascii_case("true"))
        };
        self.name == GC_ENABLED && is_off(&self.before) && !is_off(&self.after)
    }
}

pub(crate) fn plan(
    action: &UpdateProperties,
    base: &BaseVersion,
) -> Result<Planned<Vec<PropertyChange>>> {
    let old = &base.metadata().properties;
    if let Some(name) = action
        .remove
        .iter()
        .find(|name| !old.contains_key(*name) || action.set.contains_key(*name))
    {
        return Err(Problem::bad_input(format!(
            "{name} cannot be removed, as the table lacks it or it is also to be set"
        )));
    }
    if action.set.is_empty() && action.remove.is_empty() {
        return Err(missing("a property to set or remove"));
    }
    let mut set = action.set.clone();
    set.retain(|name, value| old.get(name) != Some(value));
    let afterwards = set
        .iter()
        .map(|(name, value)| (name, Some(value.clone())))
        .chain(action.remove.iter().map(|name| (name, None)));
    let changes: Vec<_> = afterwards
        .map(|(name, after)| PropertyChange {
            name: name.clone(),
            before: old.get(name).cloned(),
            after,
        })
        .collect();
    if changes.is_empty() {
        return Ok(Planned::nothing(changes));
    }
    Ok(Planned::updating(
        changes,
        updates(set, action.remove.iter().cloned().collect()).collect(),
    ))
}
