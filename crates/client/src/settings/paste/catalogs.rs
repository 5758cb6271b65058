//! Sorts the pairs of a pasted text into catalogs, each with its settings.

use icesonde_core::name::trim_pasted;
use icesonde_core::{Cause, Problem, Result};

use super::lines::line_pairs;
use super::pairs::{PastedKey, PastedPairs, only_wanted};
use super::yaml::yaml_pairs;
use crate::endpoint::amazon_host;
use crate::hive::{find_metadata_location, hive_metastore_unsupported};
use crate::s3::DEFAULT_REGION;
use crate::settings::aliases::{find_property, translate};
use crate::settings::names::{REGION, URI, WAREHOUSE};
use crate::settings::values::ConnectionSettings;

const MAX_BYTES: usize = 200_000;
/// The properties that may say what kind a catalog is. An earlier one wins.
const KIND_PROPERTIES: [&str; 4] = [
    "catalog-type",
    "catalog-impl",
    "iceberg.catalog.type",
    "type",
];
/// The kinds of catalog, besides Hive, that a browser cannot reach.
const UNREACHABLE_KINDS: [&str; 5] = ["sql", "jdbc", "nessie", "dynamodb", "bigquery"];

/// One catalog's settings, as a pasted text gives them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PastedCatalog {
    /// The catalog's name, which is empty if the text names none.
    pub name: String,
    /// The metadata file or the warehouse to open. It is empty for a REST catalog, or if the text
    /// has neither.
    pub location: String,
    /// The settings under Iceberg's names, with their secrets, and not yet checked.
    pub settings: ConnectionSettings,
    /// What could not be taken over, and why.
    pub notes: Vec<Problem>,
}

/// Finds at least one catalog in a text, and puts first those that can be opened. A setting that
/// belongs to no catalog goes to each.
pub fn parse(text: &str) -> Result<Vec<PastedCatalog>> {
    if text.len() > MAX_BYTES {
        let detail = format!("pasted settings are limited to {} kB", MAX_BYTES / 1000);
        return Err(
            Problem::new(Cause::TooLarge, detail).with_remedy("Paste only the catalog's settings.")
        );
    }
    let text = normalize_text(text);
    let pairs = wanted_pairs(&text)?;
    let metadata_location = find_metadata_location(&text).unwrap_or_default();
    if pairs.is_empty() && metadata_location.is_empty() {
        return Err(
            Problem::bad_input("no setting was recognised in the text").with_remedy(
                "Paste a .pyiceberg.yaml, Spark or Flink catalog settings, or export AWS_… lines.",
            ),
        );
    }

    let mut catalogs: Vec<_> = catalog_names(&pairs)
        .iter()
        .map(|name| pasted_catalog(name, properties_of(name, &pairs), metadata_location))
        .collect();
    catalogs.sort_by_key(|catalog| catalog.location.is_empty() && !catalog.settings.has(URI));
    Ok(catalogs)
}

/// Whether text that was pasted into a one-line field is settings, and not that field's value.
pub fn is_settings(text: &str) -> bool {
    let Ok(catalogs) = parse(text) else {
        return false;
    };
    let has_several_lines = text.trim().contains(['\n', '\r']);
    // An address may have a `=` too, in its query or in a partition's folder.
    let is_assignment = text
        .split_once('=')
        .is_some_and(|(key, _)| !key.contains("://"));
    let has_settings = catalogs.iter().any(|catalog| !catalog.settings.is_empty());
    has_several_lines || (is_assignment && has_settings)
}

/// Undoes what editors, chats and web pages do to a text: their line ends, spaces, quotes and code
/// fences.
fn normalize_text(text: &str) -> String {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace(['\r'], "\n")
        .replace('\u{a0}', " ")
        .replace(['“', '”'], "\"")
        .replace(['‘', '’'], "'");
    text.split_inclusive('\n')
        .filter(|line| !line.trim_start().starts_with("```"))
        .collect()
}

/// Reads the text both as YAML and line by line, and keeps the reading that fits better.
fn wanted_pairs(text: &str) -> Result<PastedPairs> {
    let as_yaml = only_wanted(yaml_pairs(text).unwrap_or_default());
    let as_lines = only_wanted(line_pairs(text));
    let names_catalog = as_yaml.iter().any(|(key, _)| key.starts_with("catalog"));
    if names_catalog || as_yaml.len() > as_lines.len() {
        return Ok(as_yaml);
    }

    if text.lines().any(|line| line.trim_end() == "catalog:") {
        let detail = "the YAML is not valid, or contains no catalog settings";
        return Err(Problem::bad_input(detail).with_remedy(
            "Check that the YAML is indented with spaces, and that each colon has a space after \
             it.",
        ));
    }
    Ok(as_lines)
}

/// Gives the catalogs that the keys name, in their order, or else one with an empty name.
fn catalog_names(pairs: &[(String, String)]) -> Vec<String> {
    let mut names = Vec::new();
    for (key, _) in pairs {
        let name = PastedKey::parse(key).catalog;
        if !name.is_empty() && !names.contains(&name) {
            names.push(name);
        }
    }
    if names.is_empty() {
        names.push(String::new());
    }
    names
}

/// Gives the properties that belong to no catalog, and then this catalog's own, which therefore
/// win.
fn properties_of(catalog: &str, pairs: &[(String, String)]) -> PastedPairs {
    let mut properties = PastedPairs::new();
    let mut specific = PastedPairs::new();
    for (key, value) in pairs {
        let key = PastedKey::parse(key);
        if key.catalog.is_empty() {
            properties.push((key.property, value.clone()));
        } else if key.catalog == catalog {
            specific.push((key.property, value.clone()));
        }
    }
    properties.append(&mut specific);
    properties
}

fn pasted_catalog(
    name: &str,
    mut properties: PastedPairs,
    metadata_location: &str,
) -> PastedCatalog {
    let mut notes = remove_variables(&mut properties);
    let kind = KIND_PROPERTIES
        .iter()
        .find_map(|name| find_property(&properties, name))
        .unwrap_or_default()
        .to_ascii_lowercase();
    let glue_account = find_property(&properties, "glue.id")
        .unwrap_or_default()
        .to_owned();
    let mut settings = translate(properties);

    if kind.contains("glue") && !settings.has(URI) {
        let region = settings.value(REGION).unwrap_or(DEFAULT_REGION);
        let uri = format!("https://{}/iceberg", amazon_host("glue", region));
        settings.set(URI, &uri);
        settings.set(WAREHOUSE, &glue_account);
    } else if let Some(problem) = why_unreachable(&kind, settings.get(URI)) {
        notes.push(problem);
        settings.set(URI, "");
    }

    // Unless a REST catalog is opened, the location says where to go, and the settings only how.
    let mut location = metadata_location.to_owned();
    let opens_rest_catalog = settings.has(URI) && location.is_empty();
    if !opens_rest_catalog {
        if location.is_empty() {
            location = settings.get(WAREHOUSE).to_owned();
        }
        settings = settings.for_store().with(WAREHOUSE, "");
    }
    PastedCatalog {
        name: name.to_owned(),
        location,
        settings,
        notes,
    }
}

/// Removes each property whose value the text does not hold, and gives a note on each.
fn remove_variables(properties: &mut PastedPairs) -> Vec<Problem> {
    let notes = properties
        .iter()
        .filter(|(_, value)| names_variable(value))
        .map(|(key, _)| {
            Problem::bad_input(format!("{key} refers to a variable"))
                .with_remedy("Type the variable's value in the form.")
        })
        .collect();
    properties.retain(|(_, value)| !names_variable(value));
    notes
}

/// Whether a value is `$NAME`, or has `${…}` or `$(…)` in it.
fn names_variable(value: &str) -> bool {
    let is_name_byte =
        |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
    let is_bare_variable = trim_pasted(value)
        .strip_prefix('$')
        .is_some_and(|name| name.len() > 1 && name.bytes().all(is_name_byte));
    is_bare_variable || value.contains("${") || value.contains("$(")
}

/// Says why a browser cannot reach a catalog of this kind or at this URI, if it cannot.
fn why_unreachable(kind: &str, uri: &str) -> Option<Problem> {
    if kind.contains("hive") || uri.starts_with("thrift:") {
        return Some(hive_metastore_unsupported());
    }
    let is_unreachable_kind = UNREACHABLE_KINDS.iter().any(|other| kind.contains(other));
    let has_other_scheme = uri.contains("://") && !uri.starts_with("http");
    (is_unreachable_kind || has_other_scheme).then(|| {
        Problem::new(
            Cause::Unsupported,
            "a browser cannot reach this kind of catalog",
        )
        .with_remedy(
            "Open the catalog with the launcher: icesonde --catalog NAME. Or open its warehouse \
             folder, where each table's metadata version is a guess.",
        )
    })
}
