//! Reading and changing an ECS catalog's names. Every change is a conditional write.

use std::cell::Cell;
use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result};

use super::objects::{
    DROPPED_KEY, EcsFormat, MAX_OBJECT_BYTES, NAMESPACE, TABLE, dropped, hidden_etag, put,
    with_location, with_metadata_location,
};
use crate::catalog_io::CatalogIo;
use crate::java_properties;
use crate::java_properties::PropertyList;
use crate::listing::{NamespaceLister, all_tables};
use crate::write_request::{Children, WriteCondition, WriteRequest, WriteStatus};

/// The object that stands for a table or a namespace, as it was read.
#[derive(Clone, Default)]
pub struct EcsPointer {
    /// The metadata file, as it is recorded. It is empty if none is.
    pub location: String,
    /// The store's version of the object, if CORS lets the page see it.
    pub etag: Option<String>,
    /// All that the object holds.
    pub properties: PropertyList,
    /// Whether it is only what a drop or a rename has yet to delete. It then takes no commit.
    pub is_dropped: bool,
    /// The store's time when it was read, if CORS lets the page see it.
    pub date_ms: Option<i64>,
}

/// An ECS catalog under one root folder.
pub struct EcsCatalog {
    io: Arc<dyn CatalogIo>,
    root: String,
    dialect: Cell<Option<EcsFormat>>,
}

impl EcsCatalog {
    /// Nothing is read until it is needed.
    pub fn new(io: Arc<dyn CatalogIo>, root: &str) -> Self {
        Self {
            io,
            root: root.trim_end_matches('/').to_owned(),
            dialect: Cell::new(None),
        }
    }

    /// The root folder, without a slash at its end.
    pub fn root(&self) -> &str {
        &self.root
    }

    /// Reads a table's pointer, if it has one.
    pub async fn table(&self, name: &[String]) -> Result<Option<EcsPointer>> {
        self.read(self.object(name, TABLE)?).await
    }

    /// Reads a namespace's properties, if it exists.
    pub async fn namespace(&self, name: &[String]) -> Result<Option<PropertyList>> {
        Ok(self
            .read(self.object(name, NAMESPACE)?)
            .await?
            .map(|pointer| pointer.properties))
    }

    /// Lists the namespaces and the tables directly in a namespace.
    pub async fn children(&self, namespace: &[String]) -> Result<Children> {
        let files = self.list(namespace).await?.leaves;
        Ok(Children {
            branches: names_with_suffix(&files, NAMESPACE),
            leaves: names_with_suffix(&files, TABLE),
            views: Vec::new(),
        })
    }

    /// Fails unless the store enforces conditional writes, without which a lost race would go unnoticed.
    pub async fn check_conditional_writes(&self) -> Result<()> {
        super::probe::check_conditional_writes(&*self.io, &self.root).await
    }

    /// The request that creates a table's pointer, unless the name is taken.
    pub async fn create_table_request(
        &self,
        name: &[String],
        metadata_file: &str,
    ) -> Result<WriteRequest> {
        let dialect = self.dialect().await?;
        let properties = with_metadata_location(Vec::new(), dialect, metadata_file);
        Ok(put(
            &self.object(name, TABLE)?,
            &properties,
            dialect,
            WriteCondition::IsAbsent,
        ))
    }

    /// Prepares the swap of a pointer that has not changed since it was read. The function that it gives words the
    /// request, once the new metadata file is stored.
    pub async fn prepare_swap(
        &self,
        name: &[String],
        read: &EcsPointer,
    ) -> Result<impl FnOnce(&str) -> WriteRequest + use<>> {
        let (object, unchanged) = self.unchanged(name, read)?;
        let dialect = self.format_of(read).await?;
        let properties = read.properties.clone();
        Ok(move |metadata_file: &str| {
            put(
                &object,
                &with_metadata_location(properties, dialect, metadata_file),
                dialect,
                unchanged,
            )
        })
    }

    /// The request that creates a namespace, unless it exists.
    pub async fn create_namespace_request(
        &self,
        name: &[String],
        properties: &PropertyList,
    ) -> Result<WriteRequest> {
        Ok(put(
            &self.object(name, NAMESPACE)?,
            properties,
            self.dialect().await?,
            WriteCondition::IsAbsent,
        ))
    }

    /// Deletes a namespace's object, whatever lies under it.
    pub async fn drop_namespace(&self, name: &[String]) -> Result<WriteStatus> {
        self.delete(name, NAMESPACE).await
    }

    fn object(&self, name: &[String], suffix: &str) -> Result<String> {
        match name
            .iter()
            .any(|level| level.contains('/') || level.trim_matches('.').is_empty())
        {
            true => Err(Problem::bad_input(
                "a part of the name has a slash, or is only dots",
            )),
            false => Ok(name.iter().fold(self.root.clone(), |folder, level| {
                format!("{folder}/{level}")
            }) + suffix),
        }
    }

    async fn read(&self, location: String) -> Result<Option<EcsPointer>> {
        let Some(response) = self
            .io
            .ask(WriteRequest::Get {
                location: location.clone(),
            })
            .await?
        else {
            return Ok(None);
        };
        if response.body.len() as u64 >= MAX_OBJECT_BYTES {
            return Err(Problem::new(
                Cause::TooLarge,
                "it is past the limit of 64 KiB for a catalog's object",
            )
            .in_file(&location));
        }
        let properties = java_properties::parse(&String::from_utf8_lossy(&response.body));
        let is_dropped = dropped(&properties).is_some();
        let location = EcsFormat::pointed(&properties)
            .map(|(_, location)| location)
            .or(dropped(&properties));
        let location = location.unwrap_or_default().to_owned();
        Ok(Some(EcsPointer {
            location,
            etag: response.version,
            properties,
            is_dropped,
            date_ms: response.date_ms,
        }))
    }

    async fn list(&self, namespace: &[String]) -> Result<Children> {
        Ok(self
            .io
            .ask(WriteRequest::List {
                folder: self.object(namespace, "")?,
            })
            .await?
            .unwrap_or_default()
            .children)
    }

    /// How the catalog spells its objects. The draft gives the root an object of its own. Otherwise the first pointer tells.
    pub async fn dialect(&self) -> Result<EcsFormat> {
        if let Some(known) = self.dialect.get() {
            return Ok(known);
        }
        let mut found = self
            .list(&[])
            .await?
            .leaves
            .iter()
            .any(|name| name == NAMESPACE)
            .then_some(EcsFormat::Draft);
        if found.is_none()
            && let Some(table) = all_tables(self, 1).await?.first()
        {
            found = self
                .table(table)
                .await?
                .and_then(|pointer_read| Some(EcsFormat::pointed(&pointer_read.properties)?.0));
        }
        self.dialect.set(found.or(Some(EcsFormat::Released)));
        Ok(found.unwrap_or(EcsFormat::Released))
    }

    async fn format_of(&self, pointer_read: &EcsPointer) -> Result<EcsFormat> {
        match EcsFormat::pointed(&pointer_read.properties) {
            Some((dialect, _)) => Ok(dialect),
            None => self.dialect().await,
        }
    }

    fn unchanged(
        &self,
        table: &[String],
        pointer_read: &EcsPointer,
    ) -> Result<(String, WriteCondition)> {
        let pointer = self.object(table, TABLE)?;
        let etag = pointer_read
            .etag
            .clone()
            .ok_or_else(|| hidden_etag(&pointer))?;
        Ok((pointer, WriteCondition::HasEtag(etag)))
    }

    /// Stores have no conditional delete. So a conditional write first takes the location out of the pointer: that fails
    /// if a commit has slipped in, fails the commits that are under way, and leaves nothing for a new one to start from.
    async fn fence(&self, table: &[String], pointer_read: &EcsPointer) -> Result<WriteStatus> {
        let (pointer, unchanged) = self.unchanged(table, pointer_read)?;
        let emptied = with_location(
            pointer_read.properties.clone(),
            DROPPED_KEY,
            pointer_read.location.clone(),
        );
        self.io
            .send(put(
                &pointer,
                &emptied,
                self.format_of(pointer_read).await?,
                unchanged,
            ))
            .await
    }

    async fn delete(&self, name: &[String], suffix: &str) -> Result<WriteStatus> {
        self.io
            .send(WriteRequest::DeletePointer {
                location: self.object(name, suffix)?,
            })
            .await
    }

    /// Removes a table's name, unless it has taken a commit since `head` was read.
    pub async fn drop_table(
        &self,
        table: &[String],
        pointer_read: &EcsPointer,
    ) -> Result<WriteStatus> {
        let fenced = async || {
            self.table(table)
                .await
                .ok()?
                .filter(|now| now.is_dropped && now.location == pointer_read.location)
        };
        match self.fence(table, pointer_read).await? {
            WriteStatus::Done => {}
            WriteStatus::Unknown(_) if fenced().await.is_some() => {}
            other => return Ok(other),
        }
        let refusal = match self.delete(table, TABLE).await {
            Err(refusal) => refusal,
            sent => return sent,
        };
        let restore = async {
            let (pointer, unchanged) = self
                .unchanged(table, &fenced().await.filter(|_| !pointer_read.is_dropped)?)
                .ok()?;
            self.io
                .send(put(
                    &pointer,
                    &pointer_read.properties,
                    self.format_of(pointer_read).await.ok()?,
                    unchanged,
                ))
                .await
                .ok()
        };
        let remedy = format!(
            "{} Its pointer is empty now, and its metadata is {}. Make the same change again to finish.",
            refusal.remedy, pointer_read.location
        );
        Err(if matches!(restore.await, Some(WriteStatus::Done)) {
            refusal
        } else {
            refusal.remedy(remedy)
        })
    }

    /// Renames a table. In between, both names lead to the one version.
    pub async fn rename(
        &self,
        from: &[String],
        to: &[String],
        pointer_read: &EcsPointer,
    ) -> Result<WriteStatus> {
        let copied = async || {
            Result::Ok(
                self.table(to)
                    .await?
                    .filter(|new| new.location == pointer_read.location),
            )
        };
        if !pointer_read.is_dropped {
            let dialect = self.format_of(pointer_read).await?;
            match self
                .io
                .send(put(
                    &self.object(to, TABLE)?,
                    &pointer_read.properties,
                    dialect,
                    WriteCondition::IsAbsent,
                ))
                .await?
            {
                WriteStatus::Done => {}
                _ if copied().await?.is_some_and(|new| !new.is_dropped) => {}
                other => return Ok(other),
            }
        }
        let dropped = self.drop_table(from, pointer_read).await;
        let is_stale = async || {
            Result::Ok(
                self.table(from)
                    .await?
                    .is_some_and(|old| old.location != pointer_read.location),
            )
        };
        if matches!(dropped, Ok(WriteStatus::Conflict(_)))
            && is_stale().await?
            && let Some(copy) = copied().await?
        {
            self.drop_table(to, &copy).await?;
        }
        dropped
    }
}

#[async_trait::async_trait(?Send)]
impl NamespaceLister for EcsCatalog {
    /// Java lets a table be made in a namespace that has no object.
    async fn places(&self, namespace: &[String]) -> Result<Children> {
        let Children {
            mut branches,
            leaves: files,
            views,
        } = self.list(namespace).await?;
        let (namespaces, leaves) = (
            names_with_suffix(&files, NAMESPACE),
            names_with_suffix(&files, TABLE),
        );
        let is_of_table = |name: &String| {
            leaves.binary_search(name).is_ok()
                || name.contains('=')
                || !namespace.is_empty() && ["data", "metadata"].contains(&&**name)
        };
        branches.retain(|name| {
            !name.trim_matches('.').is_empty()
                && (namespaces.binary_search(name).is_ok() || !is_of_table(name))
        });
        Ok(Children {
            branches,
            leaves,
            views,
        })
    }
}

/// Sorted.
fn names_with_suffix(files: &[String], suffix: &str) -> Vec<String> {
    let names_with_suffix = files
        .iter()
        .filter_map(|name| name.strip_suffix(suffix).filter(|own| !own.is_empty()));
    let mut names_with_suffix = Vec::from_iter(names_with_suffix.map(str::to_owned));
    names_with_suffix.sort();
    names_with_suffix
}
