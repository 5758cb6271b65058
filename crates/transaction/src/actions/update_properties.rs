//! Checks and plans changes to a table's properties.

use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::units::shorten;
use icesonde_core::{Problem, Result};
use icesonde_spec::name_mapping;

use crate::base::BaseVersion;
use crate::context::missing_value;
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

/// A property with one of these prefixes is Iceberg's own, so its suffix tells its type.
const ICEBERG_PREFIXES: [&str; 5] = ["write.", "read.", "commit.", "history.", "gc."];
const POSITIVE_SUFFIXES: [&str; 4] = [
    "-bytes",
    "target-size",
    "min-snapshots-to-keep",
    "versions-max",
];
const NON_NEGATIVE_SUFFIXES: [&str; 3] = ["-ms", "num-retries", "min-count-to-merge"];

/// Fails for a reserved name, or for a value that would stop every engine that writes the table.
pub fn check_property(name: &str, value: &str) -> Result<()> {
    if RESERVED.contains(&name) {
        return Err(Problem::refused(
            format!("{name} is reserved, and Icesonde does not change it as a table property"),
            "Make this change with a query engine.",
        ));
    }

    let expected = if let Some(minimum) = minimum_number(name)
        && !value.parse::<i64>().is_ok_and(|number| number >= minimum)
    {
        format!("a whole number of at least {minimum}, in digits alone")
    } else if let Some(words) = allowed_words(name)
        && !words.iter().any(|word| word.eq_ignore_ascii_case(value))
    {
        words.join(" or ")
    } else if name == name_mapping::PROPERTY && name_mapping::parse(value).is_err() {
        "a name mapping in JSON".to_owned()
    } else {
        return Ok(());
    };
    let detail = format!("{name} cannot be \"{}\"", shorten(value, 40));
    Err(Problem::bad_input(detail).with_remedy(format!("The value must be {expected}.")))
}

/// The least value of a property that is a whole number, or `None` for any other property.
fn minimum_number(name: &str) -> Option<i64> {
    if is_iceberg_property_ending(name, &POSITIVE_SUFFIXES) {
        Some(1)
    } else if is_iceberg_property_ending(name, &NON_NEGATIVE_SUFFIXES) {
        Some(0)
    } else {
        None
    }
}

/// The values of a property that is one of a few words, or `None` for any other property.
fn allowed_words(name: &str) -> Option<&'static [&'static str]> {
    match name {
        "write.delete.mode" | "write.update.mode" | "write.merge.mode" => {
            Some(&["copy-on-write", "merge-on-read"])
        }
        "write.format.default" => Some(&["parquet", "orc", "avro"]),
        "write.distribution-mode" => Some(&["none", "hash", "range"]),
        "write.metadata.compression-codec" => Some(&["none", "gzip"]),
        _ if is_iceberg_property_ending(name, &["enabled"]) => Some(&["true", "false"]),
        _ => None,
    }
}

fn is_iceberg_property_ending(name: &str, suffixes: &[&str]) -> bool {
    ICEBERG_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
        && suffixes.iter().any(|suffix| name.ends_with(suffix))
}

/// Sets some properties and removes others. Each value has passed [`check_property`].
pub struct UpdateProperties {
    /// The new values, by name.
    pub set: BTreeMap<String, String>,
    /// The names of the properties to remove, each of which the table must have.
    pub remove: BTreeSet<String>,
}

/// One property that an [`UpdateProperties`] changes.
#[derive(PartialEq)]
pub struct PropertyChange {
    /// The name of the property that changes.
    pub name: String,
    /// Its value now, or `None` if it is not set.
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

/// Plans an [`UpdateProperties`]. A property that has its new value already is left out.
pub(crate) fn plan(
    action: &UpdateProperties,
    base: &BaseVersion,
) -> Result<Planned<Vec<PropertyChange>>> {
    let current = &base.metadata().properties;
    for name in &action.remove {
        if !current.contains_key(name) || action.set.contains_key(name) {
            return Err(Problem::bad_input(format!(
                "{name} cannot be removed, as the table does not have that property or the form \
                 also sets it"
            )));
        }
    }
    if action.set.is_empty() && action.remove.is_empty() {
        return Err(missing_value("a property to set or remove"));
    }

    let mut new_values = action.set.clone();
    new_values.retain(|name, value| current.get(name) != Some(value));
    let change = |name: &String, after| PropertyChange {
        name: name.clone(),
        before: current.get(name).cloned(),
        after,
    };
    let mut changes = Vec::new();
    for (name, value) in &new_values {
        changes.push(change(name, Some(value.clone())));
    }
    for name in &action.remove {
        changes.push(change(name, None));
    }
    if changes.is_empty() {
        return Ok(Planned::nothing(changes));
    }

    let updates = property_updates(new_values, action.remove.iter().cloned().collect());
    Ok(Planned::updating(changes, updates))
}

/// The updates that remove some properties and then set others. Neither is there if it is empty.
pub(super) fn property_updates(
    new_values: BTreeMap<String, String>,
    removed: Vec<String>,
) -> Vec<MetadataUpdate> {
    let mut updates = Vec::new();
    if !removed.is_empty() {
        updates.push(MetadataUpdate::RemoveProperties(removed));
    }
    if !new_values.is_empty() {
        updates.push(MetadataUpdate::SetProperties(new_values));
    }
    updates
}
