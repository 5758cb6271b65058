//! Deleting files, the one step that cannot be undone. Everything is read again for it, and any doubt refuses it all.

use futures::{StreamExt, TryStreamExt, stream};
use icesonde_format::metadata::TableMetadata;
use icesonde_insight::maintenance::{Options, Stock, Whereabouts};
use icesonde_protocol::diagnosis::Amount;
use icesonde_protocol::report::Coverage;
use icesonde_protocol::units::counted;
use icesonde_storage::name::{dotted, levels};
use icesonde_storage::orders::Order;
use icesonde_storage::{Cause, Listed, Problem, Result};

use crate::actions::Setting;
use crate::base::Base;
use crate::catalog::{Catalog, all_tables, resolving_to};
use crate::plan::{Leftovers, Origin};
use crate::{AT_ONCE, Lake, bad_input, refused};

/// Of the checks, in a table that takes a commit during each.
const MAX_ROUNDS: usize = 3;
/// Writers put the table's UUID at the start of a metadata file.
const OPENING_BYTES: u64 = 4096;
const BY_HAND: &str = "Download the list, and delete by hand what you are sure of.";

/// With the store's time, if it shows it.
pub(crate) async fn take_stock(
    setting: Setting<'_>,
    base: &Base,
    options: Options<'_>,
) -> Result<(Stock, Option<i64>)> {
    let store_ms = match setting.catalog {
        Some(_) => setting
            .lake
            .ask(Order::Get { location: base.version.location().to_owned() })
            .await?
            .and_then(|one| one.date_ms),
        None => Some(setting.target.subject.now_ms),
    };
    Ok((base.version.stock(options, &setting.target.subject, store_ms, setting.progress).await?, store_ms))
}

/// Gives a sentence on what went.
pub(crate) async fn delete(
    setting: Setting<'_>,
    planned: &Base,
    leftovers: &Leftovers,
    typed_name: &str,
) -> Result<String> {
    let (lake, (catalog, name)) = (
        setting.lake,
        setting.catalog.zip(setting.target.table.as_ref()).ok_or_else(|| bad_input("the table has no catalog"))?,
    );
    if typed_name != dotted(name) && levels(typed_name).ok().as_ref() != Some(name) {
        return Err(
            bad_input("that is not the table's name").remedy(format!("Type {} to delete its files.", dotted(name)))
        );
    }
    for _ in 0..MAX_ROUNDS {
        let base = Base::load(lake, catalog, name, &setting.target.paths, None).await?;
        let is_back = |id| base.metadata().snapshot(id).is_some();
        if base.metadata().table_uuid != planned.metadata().table_uuid
            || matches!(&leftovers.origin, Origin::Expiry(ids) if ids.iter().copied().any(is_back))
        {
            return Err(refused(
                "the catalog no longer shows the table as this change left it",
                "Preview the change again.",
            ));
        }
        let options = Options(if matches!(leftovers.origin, Origin::Orphans) { setting.values } else { &[] });
        let (stock, _) = take_stock(setting, &base, options).await?;
        let checked = check(lake, catalog, name, &base, &stock).await.and_then(|()| chosen(&stock, leftovers));
        if catalog.head(name, false).await?.is_some_and(|head| head.location == base.head.location) {
            return remove(setting, stock.root(), &checked?, leftovers.files.len()).await;
        }
    }
    Err(Problem::new(Cause::Conflict, "the table took a commit during each of three checks")
        .remedy("Pause its writers, and try again."))
}

/// Whether any file of this table may be deleted.
pub(crate) async fn check(
    lake: &Lake,
    catalog: &dyn Catalog,
    name: &[String],
    base: &Base,
    stock: &Stock,
) -> Result<()> {
    let in_root = |one: &Listed| format!("{}/{}", stock.root(), one.name);
    let other_table = |file: &str| {
        refused("another table lies under this one's location", format!("Move it out, or: {BY_HAND}")).in_file(file)
    };
    let refusals = [
        base.moved_refusal(),
        stock.gc_refusal().map(|problem| Problem { cause: Cause::Refused, ..problem }),
        stock.unreadable().map(|problem| Problem {
            file: problem.file,
            ..refused(
                format!("a retained snapshot cannot be read whole, so any file may be needed: {}", problem.detail),
                "Restore that file, or expire its snapshot.",
            )
        }),
        stock.outside().map(outside),
        stock.of_other_table().map(|one| other_table(&in_root(one))),
        stock.missing().map(|file| {
            refused(
                "a file that the table needs is not in the listing, so paths may be matched wrongly",
                "Audit lists the missing files.",
            )
            .in_file(file)
        }),
    ];
    refusals.into_iter().flatten().next().map_or(Ok(()), Err)?;

    let own = &base.metadata().table_uuid;
    let check_owner = async |file: String| match table_uuid(lake, &file).await? {
        other @ Some(_) if other != *own => Err(other_table(&file)),
        _ => Ok(()),
    };
    stream::iter(stock.unlogged().map(in_root).map(&check_owner)).buffer_unordered(AT_ONCE).try_collect::<()>().await?;

    let others = all_tables(catalog, usize::MAX).await?.into_iter().filter(|table| table != name);
    if let Some((table, file)) = resolving_to(catalog, others, stock.root()).await? {
        let detail = format!("the table {} resolves to this location too", dotted(&table));
        return Err(refused(detail, format!("Drop that name, or: {BY_HAND}")).in_file(&file));
    }
    // This comes last, as the file may be the current one of a table that the checks above name.
    stock.newer_metadata().map_or(Ok(()), |one| {
        let remedy = "Another catalog may be writing here, or a commit may be under way. Delete it by hand only if you know that it is left from a failed commit.";
        Err(refused("the location holds newer metadata that is not in the table's log", remedy).in_file(&in_root(one)))
    })
}

fn outside(file: &str) -> Problem {
    refused("a file lies outside the table's location, and may belong to something else", BY_HAND).in_file(file)
}

/// `None` for a file that is gone, or is no metadata.
async fn table_uuid(lake: &Lake, file: &str) -> Result<Option<String>> {
    let opening = match lake.storage.read_range(file, 0..OPENING_BYTES).await {
        Err(problem) if problem.cause == Cause::NotFound => return Ok(None),
        part => part?.bytes,
    };
    let text = String::from_utf8_lossy(&opening);
    match Vec::from_iter(text.split_once("\"table-uuid\"").into_iter().flat_map(|(_, rest)| rest.splitn(3, '"')))[..] {
        [colon, uuid, _] if colon.trim() == ":" => Ok(Some(uuid.to_owned())),
        _ => Ok(TableMetadata::read(&lake.storage.read(file).await?).ok().and_then(|metadata| metadata.table_uuid)),
    }
}

/// The listed objects that are the leftovers. One that is gone already is left out.
fn chosen<'a>(stock: &'a Stock, leftovers: &'a Leftovers) -> Result<Vec<&'a Listed>> {
    let locations = leftovers.files.iter().map(|file| &*file.location);
    let objects = locations.clone().zip(stock.find(locations)).filter_map(|(location, found)| match found {
        Whereabouts::Gone => None,
        Whereabouts::Outside => Some(Err(outside(location))),
        Whereabouts::Unneeded { object, is_orphan } if is_orphan || !matches!(leftovers.origin, Origin::Orphans) => {
            Some(Ok(object))
        }
        _ => Some(Err(refused("a file on the list is in use, or has been written again", "Preview the change again.")
            .in_file(location))),
    });
    let mut objects = objects.collect::<Result<Vec<_>>>()?;
    objects.sort_by_key(|object| &object.name);
    objects.dedup();
    Ok(objects)
}

async fn remove(setting: Setting<'_>, root: &str, objects: &[&Listed], listed: usize) -> Result<String> {
    let (mut deleted, failure) = (Amount::default(), std::cell::RefCell::new(None));
    // After a failure no more are begun, and those under way are counted.
    let begun = stream::iter(objects.iter().take_while(|_| failure.borrow().is_none()));
    let mut results = begun
        .map(async |object| setting.lake.delete(root, &object.name).await.map(|()| object.size))
        .buffer_unordered(AT_ONCE);
    while let Some(result) = results.next().await {
        match result {
            Ok(size) => deleted.add(size.unwrap_or(0)),
            Err(problem) => drop(failure.replace(Some(problem))),
        }
        (setting.progress)(Coverage { manifests: Some(objects.len() as u32), read: deleted.files as u32 });
    }
    let report = format!("Deleted {}.", deleted.text("file"));
    match (failure.take(), listed - objects.len()) {
        (Some(problem), _) => Err(problem
            .clone()
            .remedy(format!("{report} The table is unharmed, and it is safe to try again. {}", problem.remedy))),
        (None, 0) => Ok(report),
        (None, gone) => Ok(format!("{report} The store no longer had {} of the list.", counted(gone as u64, "file"))),
    }
}
