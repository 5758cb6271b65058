//! Where a new data or delete file goes, as Java's location providers would put it.

use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::metadata::TableMetadata;

const PROVIDER: &str = "write.location-provider.impl";

pub(super) fn check_provider(metadata: &TableMetadata) -> Result<()> {
    match metadata.properties.get(PROVIDER) {
        Some(class) => {
            let detail = format!(
                "the table sets {PROVIDER} to {class}, and that Java class does not run here"
            );
            Err(Problem::new(Cause::Unsupported, detail).remedy("Make this change with an engine."))
        }
        None => Ok(()),
    }
}

/// `folders` is empty or ends in a slash. The bits of `random` spread the files of the object storage layout.
pub(super) fn of_data_file(
    metadata: &TableMetadata,
    folders: &str,
    name: &str,
    random: u32,
) -> String {
    let property = |name: &str| metadata.properties.get(name).map(|value| value.trim());
    let is = |name: &str, flag: &str| {
        property(name).is_some_and(|value| value.eq_ignore_ascii_case(flag))
    };
    let is_spread = is("write.object-storage.enabled", "true");
    let location = metadata.location.trim_end_matches('/');
    let root = property("write.data.path")
        .or(property("write.object-storage.path").filter(|_| is_spread))
        .or(property("write.folder-storage.path"))
        .map_or_else(
            || format!("{location}/data"),
            |path| path.trim_end_matches('/').to_owned(),
        );
    if !is_spread {
        return format!("{root}/{folders}{name}");
    }
    let bits = format!("{:020b}", random >> 12);
    let prefix = format!(
        "{}/{}/{}/{}",
        &bits[..4],
        &bits[4..8],
        &bits[8..12],
        &bits[12..]
    );
    // Tables may share a folder outside their own, so there the path has the last two levels of the table's location.
    let levels = Vec::from_iter(location.rsplit('/').take(2));
    let table = match &levels[..] {
        [own, namespace] if !root.starts_with(location) => format!("{namespace}/{own}/"),
        _ => String::new(),
    };
    match is("write.object-storage.partitioned-paths", "false") {
        true if table.is_empty() => format!("{root}/{prefix}-{name}"),
        true => format!("{root}/{prefix}/{table}{name}"),
        false => format!("{root}/{prefix}/{table}{folders}{name}"),
    }
}
