//! Deleting files, the one step that cannot be undone. Everything is read again for it, and any doubt refuses it all.

use futures::{StreamExt, stream};
use icesonde_core::name::{dotted, levels};
use icesonde_core::orders::Order;
use icesonde_core::{Cause, Listed, Problem, Result};
use icesonde_insight::maintenance::{Options, Stock, Whereabouts};
use icesonde_protocol::diagnosis::Amount;
use icesonde_protocol::report::Coverage;
use icesonde_protocol::units::counted;

use crate::actions::Setting;
use crate::base::Base;
use crate::plan::{Leftovers, Origin};
use crate::{AT_ONCE, bad_input, neighbours, refused};

/// Of the checks, in a table that takes a commit during each.
const MAX_ROUNDS: usize = 3;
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
        let checked = async {
            check_table(&base, &stock)?;
            let doomed = chosen(&stock, leftovers)?;
            check(setting, &base, &stock, &doomed).await.map(|()| doomed)
        };
        let checked = checked.await;
        if catalog.head(name, false).await?.is_some_and(|head| head.location == base.head.location) {
            return remove(setting, stock.root(), &checked?, leftovers.files.len()).await;
        }
    }
    Err(Problem::new(Cause::Conflict, "the table took a commit during each of three checks")
        .remedy("Pause its writers, and try again."))
}

/// Whether these objects of the table's folder may be deleted.
pub(crate) async fn check(setting: Setting<'_>, base: &Base, stock: &Stock, doomed: &[&Listed]) -> Result<()> {
    check_table(base, stock)?;
    neighbours::check(setting, stock, doomed).await?;
    // This comes last, as the file may be the current one of a table that the check above names.
    stock.newer_metadata.clone().map_or(Ok(()), Err)
}

fn check_table(base: &Base, stock: &Stock) -> Result<()> {
    let refusal = base.moved_refusal().or(stock.refusal.clone()).or_else(|| stock.outside().map(outside));
    refusal.map_or(Ok(()), Err)
}

fn outside(file: &str) -> Problem {
    refused("a file lies outside the table's location, and may belong to something else", BY_HAND).in_file(file)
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
