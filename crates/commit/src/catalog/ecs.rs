//! The catalog that is only objects in a bucket.

use std::cell::Cell;

use async_trait::async_trait;
use icesonde_core::ecs::{DROPPED_KEY, Dialect, MAX_OBJECT_BYTES, NAMESPACE, TABLE, dropped, with_scheme};
use icesonde_core::orders::{Children, Condition, Order, Verdict};
use icesonde_core::{Cause, Problem, Result, properties};
use uuid::Uuid;

use super::{Catalog, Head, Properties, Step, all_tables, probe};
use crate::base::Base;
use crate::lake::Written;
use crate::landing::{Attempt, Trace};
use crate::object::Object;
use crate::update::Update;
use crate::{Lake, bad_input, document};

pub(super) struct Ecs {
    lake: Lake,
    root: String,
    dialect: Cell<Option<Dialect>>,
}

/// Each write differs from every other, and so does its ETag.
pub(super) fn put(location: &str, properties: &Properties, dialect: Dialect, condition: Condition) -> Order {
    Order::Put {
        location: location.to_owned(),
        bytes: properties::write(&format!("Icesonde {}", Uuid::new_v4()), properties).into(),
        condition: Some(condition),
        version_header: Some(dialect.version_header().to_owned()),
    }
}

pub(super) fn hidden_etag(location: &str) -> Problem {
    Problem::new(Cause::HiddenHeader, "the store does not reveal ETag, without which no pointer can be swapped")
        .in_file(location)
}

fn pointing(properties: Properties, dialect: Dialect, metadata: &str) -> Properties {
    let recorded = match dialect {
        Dialect::Released => with_scheme(metadata),
        Dialect::Draft => metadata.split_once("://").map_or(metadata, |(_, path)| path).to_owned(),
    };
    with_location(properties, dialect.pointer_key(), recorded)
}

fn with_location(mut properties: Properties, key: &str, location: String) -> Properties {
    let keys = [Dialect::Released.pointer_key(), Dialect::Draft.pointer_key(), DROPPED_KEY];
    properties.retain(|(own, _)| !keys.contains(&own.as_str()));
    properties.push((key.to_owned(), location));
    properties
}

impl Ecs {
    pub fn new(lake: Lake, root: &str) -> Self {
        Self { lake, root: root.trim_end_matches('/').to_owned(), dialect: Cell::new(None) }
    }

    fn object(&self, name: &[String], suffix: &str) -> Result<String> {
        match name.iter().any(|level| level.contains('/') || level.trim_matches('.').is_empty()) {
            true => Err(bad_input("a part of the name has a slash, or is only dots")),
            false => Ok(name.iter().fold(self.root.clone(), |folder, level| format!("{folder}/{level}")) + suffix),
        }
    }

    async fn read(&self, location: String) -> Result<Option<Head>> {
        let Some(receipt) = self.lake.ask(Order::Get { location: location.clone() }).await? else { return Ok(None) };
        if receipt.body.len() as u64 >= MAX_OBJECT_BYTES {
            return Err(Problem::new(Cause::TooLarge, "it is past the limit of 64 KiB for a catalog's object")
                .in_file(&location));
        }
        let properties = properties::parse(&String::from_utf8_lossy(&receipt.body));
        let is_dropped = dropped(&properties).is_some();
        let location = Dialect::pointed(&properties).map(|(_, location)| location).or(dropped(&properties));
        let location = location.unwrap_or_default().to_owned();
        Ok(Some(Head {
            location,
            metadata: None,
            etag: receipt.version,
            properties,
            is_dropped,
            date_ms: receipt.date_ms,
        }))
    }

    async fn list(&self, namespace: &[String]) -> Result<Children> {
        Ok(self.lake.ask(Order::List { folder: self.object(namespace, "")? }).await?.unwrap_or_default().children)
    }

    /// The draft gives the root an object of its own. Otherwise the first pointer tells.
    async fn dialect(&self) -> Result<Dialect> {
        if let Some(known) = self.dialect.get() {
            return Ok(known);
        }
        let mut found = self.list(&[]).await?.leaves.iter().any(|name| name == NAMESPACE).then_some(Dialect::Draft);
        if found.is_none()
            && let Some(table) = all_tables(self, 1).await?.first()
        {
            found = self.head(table, false).await?.and_then(|head| Some(Dialect::pointed(&head.properties)?.0));
        }
        self.dialect.set(found.or(Some(Dialect::Released)));
        Ok(found.unwrap_or(Dialect::Released))
    }

    async fn dialect_of(&self, head: &Head) -> Result<Dialect> {
        match Dialect::pointed(&head.properties) {
            Some((dialect, _)) => Ok(dialect),
            None => self.dialect().await,
        }
    }

    fn unchanged(&self, table: &[String], head: &Head) -> Result<(String, Condition)> {
        let pointer = self.object(table, TABLE)?;
        let etag = head.etag.clone().ok_or_else(|| hidden_etag(&pointer))?;
        Ok((pointer, Condition::HasEtag(etag)))
    }

    async fn create(&self, table: &[String], own: String) -> Result<Attempt> {
        let dialect = self.dialect().await?;
        let order =
            put(&self.object(table, TABLE)?, &pointing(Vec::new(), dialect, &own), dialect, Condition::IsAbsent);
        Ok(Attempt {
            answer: self.lake.send(order).await,
            trace: Trace::File { table: table.to_vec(), base: None, own },
        })
    }

    /// Stores have no conditional delete. So a conditional write first takes the location out of the pointer: that fails
    /// if a commit has slipped in, fails the commits that are under way, and leaves nothing for a new one to start from.
    async fn fence(&self, table: &[String], head: &Head) -> Result<Verdict> {
        let (pointer, unchanged) = self.unchanged(table, head)?;
        let emptied = with_location(head.properties.clone(), DROPPED_KEY, head.location.clone());
        self.lake.send(put(&pointer, &emptied, self.dialect_of(head).await?, unchanged)).await
    }

    async fn delete(&self, name: &[String], suffix: &str) -> Result<Verdict> {
        self.lake.send(Order::DeletePointer { location: self.object(name, suffix)? }).await
    }

    async fn drop_table(&self, table: &[String], head: &Head) -> Result<Verdict> {
        let fenced =
            async || self.head(table, false).await.ok()?.filter(|now| now.is_dropped && now.location == head.location);
        match self.fence(table, head).await? {
            Verdict::Done => {}
            Verdict::Unknown(_) if fenced().await.is_some() => {}
            other => return Ok(other),
        }
        let refusal = match self.delete(table, TABLE).await {
            Err(refusal) => refusal,
            sent => return sent,
        };
        let restore = async {
            let (pointer, unchanged) = self.unchanged(table, &fenced().await.filter(|_| !head.is_dropped)?).ok()?;
            self.lake.send(put(&pointer, &head.properties, self.dialect_of(head).await.ok()?, unchanged)).await.ok()
        };
        let remedy = format!(
            "{} Its pointer is empty now, and its metadata is {}. Make the same change again to finish.",
            refusal.remedy, head.location
        );
        Err(if matches!(restore.await, Some(Verdict::Done)) { refusal } else { refusal.remedy(remedy) })
    }

    /// In between, both names lead to the one version.
    async fn rename(&self, from: &[String], to: &[String], head: &Head) -> Result<Verdict> {
        let copied = async || Result::Ok(self.head(to, false).await?.filter(|new| new.location == head.location));
        if !head.is_dropped {
            let dialect = self.dialect_of(head).await?;
            match self.lake.send(put(&self.object(to, TABLE)?, &head.properties, dialect, Condition::IsAbsent)).await? {
                Verdict::Done => {}
                _ if copied().await?.is_some_and(|new| !new.is_dropped) => {}
                other => return Ok(other),
            }
        }
        let dropped = self.drop_table(from, head).await;
        let is_stale =
            async || Result::Ok(self.head(from, false).await?.is_some_and(|old| old.location != head.location));
        if matches!(dropped, Ok(Verdict::Conflict(_)))
            && is_stale().await?
            && let Some(copy) = copied().await?
        {
            self.drop_table(to, &copy).await?;
        }
        dropped
    }
}

#[async_trait(?Send)]
impl Catalog for Ecs {
    async fn head(&self, table: &[String], _: bool) -> Result<Option<Head>> {
        self.read(self.object(table, TABLE)?).await
    }

    async fn namespace(&self, name: &[String]) -> Result<Option<Properties>> {
        Ok(self.read(self.object(name, NAMESPACE)?).await?.map(|head| head.properties))
    }

    async fn children(&self, namespace: &[String]) -> Result<Children> {
        let files = self.list(namespace).await?.leaves;
        Ok(Children { branches: stems(&files, NAMESPACE), leaves: stems(&files, TABLE), views: Vec::new() })
    }

    /// Java lets a table be made in a namespace that has no object.
    async fn places(&self, namespace: &[String]) -> Result<Children> {
        let Children { mut branches, leaves: files, views } = self.list(namespace).await?;
        let (namespaces, leaves) = (stems(&files, NAMESPACE), stems(&files, TABLE));
        let is_of_table = |name: &String| {
            leaves.binary_search(name).is_ok()
                || name.contains('=')
                || !namespace.is_empty() && ["data", "metadata"].contains(&&**name)
        };
        branches.retain(|name| {
            !name.trim_matches('.').is_empty() && (namespaces.binary_search(name).is_ok() || !is_of_table(name))
        });
        Ok(Children { branches, leaves, views })
    }

    async fn ecs(&self) -> Result<Option<(&str, Dialect)>> {
        Ok(Some((&self.root, self.dialect().await?)))
    }

    async fn prove(&self) -> Result<()> {
        probe::prove(&self.lake, &self.root).await
    }

    async fn stage(&self, _: &[String], metadata: &Object) -> Result<Base> {
        Base::unpublished(&self.lake, metadata.text().as_bytes())
    }

    async fn commit(&self, table: &[String], base: &Base, updates: &[Update], written: &Written) -> Result<Attempt> {
        if base.is_unpublished() {
            return self.create(table, document::write_next(&self.lake, base, updates, written).await?).await;
        }
        let ((pointer, unchanged), dialect) = (self.unchanged(table, &base.head)?, self.dialect_of(&base.head).await?);
        let own = document::write_next(&self.lake, base, updates, written).await?;
        let swap = put(&pointer, &pointing(base.head.properties.clone(), dialect, &own), dialect, unchanged);
        let trace = Trace::File { table: table.to_vec(), base: Some(base.head.location.clone()), own };
        Ok(Attempt { answer: self.lake.send(swap).await, trace })
    }

    async fn take(&self, step: &Step, written: &Written) -> Result<Attempt> {
        let (answer, trace) = match step {
            Step::CreateTable { name, metadata } => {
                return self.create(name, document::write(&self.lake, metadata, 0, &[], written).await?).await;
            }
            Step::Register { name, base, updates } => {
                return self.create(name, document::write_next(&self.lake, base, updates, written).await?).await;
            }
            Step::CreateNamespace(name, properties) => {
                let create =
                    put(&self.object(name, NAMESPACE)?, properties, self.dialect().await?, Condition::IsAbsent);
                (self.lake.send(create).await, Trace::Namespace(name.clone(), true))
            }
            Step::DropNamespace(name) => (self.delete(name, NAMESPACE).await, Trace::Namespace(name.clone(), false)),
            Step::DropTable(name, head) => {
                (self.drop_table(name, head).await, Trace::Tables(vec![(name.clone(), false)]))
            }
            Step::RenameTable { from, to, head } => {
                let unfinished = |problem: Problem| {
                    let remedy =
                        format!("{} The table may have both names now. Rename it again to finish.", problem.remedy);
                    problem.remedy(remedy)
                };
                (
                    self.rename(from, to, head).await.map_err(unfinished),
                    Trace::Tables(vec![(from.clone(), false), (to.clone(), true)]),
                )
            }
        };
        Ok(Attempt { answer, trace })
    }
}

/// Sorted.
fn stems(files: &[String], suffix: &str) -> Vec<String> {
    let stems = files.iter().filter_map(|name| name.strip_suffix(suffix).filter(|own| !own.is_empty()));
    let mut stems = Vec::from_iter(stems.map(str::to_owned));
    stems.sort();
    stems
}
