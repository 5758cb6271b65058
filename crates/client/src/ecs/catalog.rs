//! Reads and changes an ECS catalog's names. Every change but a delete is a conditional write.

use std::cell::Cell;
use std::sync::Arc;

use icesonde_core::{Cause, Problem, Result};

use super::objects::{
    DROPPED_KEY, EcsFormat, MAX_OBJECT_BYTES, NAMESPACE_SUFFIX, TABLE_SUFFIX, dropped_location,
    hidden_etag, put_request, with_location, with_metadata_location,
};
use super::probe;
use crate::catalog_io::CatalogIo;
use crate::java_properties;
use crate::java_properties::PropertyList;
use crate::listing::{NamespaceLister, all_tables};
use crate::urls::is_only_dots;
use crate::write_request::{Children, WriteCondition, WriteRequest, WriteStatus};

/// The object that stands for a table or a namespace, as it was read.
#[derive(Clone, Default)]
pub struct EcsPointer {
    /// The location of the metadata file, as it is recorded. It is empty if none is.
    pub location: String,
    /// The store's version of the object, if CORS lets the page see it.
    pub etag: Option<String>,
    /// All that the object holds.
    pub properties: PropertyList,
    /// Whether the object is only what a drop or a rename has yet to delete. It then takes no
    /// commit.
    pub is_dropped: bool,
    /// The store's time of the read in milliseconds since 1970, if CORS lets the page see it.
    pub date_ms: Option<i64>,
}

/// An ECS catalog under one root folder.
pub struct EcsCatalog {
    io: Arc<dyn CatalogIo>,
    root: String,
    /// The catalog's format, once it has been found out.
    format: Cell<Option<EcsFormat>>,
}

impl EcsCatalog {
    /// Opens the catalog in the folder `root`. Nothing is read until it is needed.
    pub fn new(io: Arc<dyn CatalogIo>, root: &str) -> Self {
        Self {
            io,
            root: root.trim_end_matches('/').to_owned(),
            format: Cell::new(None),
        }
    }

    /// Gives the root folder, without a slash at its end.
    pub fn root(&self) -> &str {
        &self.root
    }

    /// Reads a table's pointer, if it has one.
    pub async fn table(&self, name: &[String]) -> Result<Option<EcsPointer>> {
        self.read(self.object_location(name, TABLE_SUFFIX)?).await
    }

    /// Reads a namespace's properties, if it exists.
    pub async fn namespace(&self, name: &[String]) -> Result<Option<PropertyList>> {
        let object = self
            .read(self.object_location(name, NAMESPACE_SUFFIX)?)
            .await?;
        Ok(object.map(|object| object.properties))
    }

    /// Lists the namespaces and the tables directly in a namespace.
    pub async fn children(&self, namespace: &[String]) -> Result<Children> {
        let files = self.list(namespace).await?.leaves;
        Ok(Children {
            branches: names_with_suffix(&files, NAMESPACE_SUFFIX),
            leaves: names_with_suffix(&files, TABLE_SUFFIX),
            views: Vec::new(),
        })
    }

    /// Fails unless the store enforces conditional writes, without which a lost race would go
    /// unnoticed.
    pub async fn check_conditional_writes(&self) -> Result<()> {
        probe::check_conditional_writes(&*self.io, &self.root).await
    }

    /// Makes the request that creates a table's pointer, unless the name is taken.
    pub async fn create_table_request(
        &self,
        name: &[String],
        metadata_file: &str,
    ) -> Result<WriteRequest> {
        let format = self.format().await?;
        let location = self.object_location(name, TABLE_SUFFIX)?;
        let properties = with_metadata_location(Vec::new(), format, metadata_file);
        Ok(put_request(
            &location,
            &properties,
            format,
            WriteCondition::IsAbsent,
        ))
    }

    /// Prepares the swap of a pointer, on the condition that it has not changed since it was read.
    /// The function that it gives makes the request, once the new metadata file is stored.
    pub async fn prepare_swap(
        &self,
        name: &[String],
        pointer: &EcsPointer,
    ) -> Result<impl FnOnce(&str) -> WriteRequest + use<>> {
        let location = self.object_location(name, TABLE_SUFFIX)?;
        let condition = if_unchanged(&location, pointer)?;
        let format = self.format_of(pointer).await?;
        let properties = pointer.properties.clone();
        Ok(move |metadata_file: &str| {
            let properties = with_metadata_location(properties, format, metadata_file);
            put_request(&location, &properties, format, condition)
        })
    }

    /// Makes the request that creates a namespace, unless it exists.
    pub async fn create_namespace_request(
        &self,
        name: &[String],
        properties: &PropertyList,
    ) -> Result<WriteRequest> {
        let location = self.object_location(name, NAMESPACE_SUFFIX)?;
        let format = self.format().await?;
        Ok(put_request(
            &location,
            properties,
            format,
            WriteCondition::IsAbsent,
        ))
    }

    /// Deletes a namespace's object, whatever lies under it.
    pub async fn drop_namespace(&self, name: &[String]) -> Result<WriteStatus> {
        self.delete(name, NAMESPACE_SUFFIX).await
    }

    /// Gives where the object or the folder of this name is, and refuses a name that would lead
    /// elsewhere.
    fn object_location(&self, name: &[String], suffix: &str) -> Result<String> {
        let mut location = self.root.clone();
        for level in name {
            if level.contains('/') || is_only_dots(level) {
                return Err(Problem::bad_input(
                    "a part of the name contains a slash, or is only dots",
                ));
            }
            location.push('/');
            location.push_str(level);
        }
        Ok(location + suffix)
    }

    async fn read(&self, location: String) -> Result<Option<EcsPointer>> {
        let request = WriteRequest::Get {
            location: location.clone(),
        };
        let Some(response) = self.io.send_expecting_success(request).await? else {
            return Ok(None);
        };
        if response.body.len() as u64 >= MAX_OBJECT_BYTES {
            let detail = "the catalog object exceeds the limit of 64 KiB";
            return Err(Problem::new(Cause::TooLarge, detail).in_file(&location));
        }

        let properties = java_properties::parse(&String::from_utf8_lossy(&response.body));
        let current = EcsFormat::find_location(&properties).map(|(_, location)| location);
        let dropped = dropped_location(&properties);
        Ok(Some(EcsPointer {
            location: current.or(dropped).unwrap_or_default().to_owned(),
            is_dropped: dropped.is_some(),
            properties,
            etag: response.version,
            date_ms: response.date_ms,
        }))
    }

    /// Lists the folders and the files in a namespace's folder.
    async fn list(&self, namespace: &[String]) -> Result<Children> {
        let folder = self.object_location(namespace, "")?;
        let response = self
            .io
            .send_expecting_success(WriteRequest::List { folder })
            .await?;
        Ok(response.unwrap_or_default().children)
    }

    /// Finds out how the catalog spells its objects. A catalog that does not show it is taken to be
    /// in the released format.
    pub async fn format(&self) -> Result<EcsFormat> {
        if let Some(known) = self.format.get() {
            return Ok(known);
        }
        let format = self.detect_format().await?.unwrap_or(EcsFormat::Released);
        self.format.set(Some(format));
        Ok(format)
    }

    /// The draft gives the root an object of its own. Otherwise the first table's pointer tells.
    async fn detect_format(&self) -> Result<Option<EcsFormat>> {
        let root_files = self.list(&[]).await?.leaves;
        if root_files.iter().any(|name| name == NAMESPACE_SUFFIX) {
            return Ok(Some(EcsFormat::Draft));
        }

        let tables = all_tables(self, 1).await?;
        let Some(table) = tables.first() else {
            return Ok(None);
        };
        let Some(pointer) = self.table(table).await? else {
            return Ok(None);
        };
        Ok(EcsFormat::find_location(&pointer.properties).map(|(format, _)| format))
    }

    async fn format_of(&self, pointer: &EcsPointer) -> Result<EcsFormat> {
        match EcsFormat::find_location(&pointer.properties) {
            Some((format, _)) => Ok(format),
            None => self.format().await,
        }
    }

    /// Takes the location out of a pointer by a conditional write, as stores have no conditional
    /// delete. That fails if a commit has slipped in, fails the commits that are under way, and
    /// leaves nothing for a new one to start from.
    async fn fence(&self, table: &[String], pointer: &EcsPointer) -> Result<WriteStatus> {
        let location = self.object_location(table, TABLE_SUFFIX)?;
        let condition = if_unchanged(&location, pointer)?;
        let format = self.format_of(pointer).await?;
        let emptied = with_location(
            pointer.properties.clone(),
            DROPPED_KEY,
            pointer.location.clone(),
        );
        let request = put_request(&location, &emptied, format, condition);
        self.io.send(request).await
    }

    /// Reads a table's pointer again, and gives it if it is what fencing `original` leaves.
    async fn read_fenced(&self, table: &[String], original: &EcsPointer) -> Option<EcsPointer> {
        let current = self.table(table).await.ok()??;
        (current.is_dropped && current.location == original.location).then_some(current)
    }

    /// Puts `original` back in place of its fenced pointer. It gives `None` if that could not be
    /// tried, or failed with an error.
    async fn undo_fence(&self, table: &[String], original: &EcsPointer) -> Option<WriteStatus> {
        let fenced = self.read_fenced(table, original).await?;
        if original.is_dropped {
            return None;
        }
        let location = self.object_location(table, TABLE_SUFFIX).ok()?;
        let condition = if_unchanged(&location, &fenced).ok()?;
        let format = self.format_of(original).await.ok()?;
        let request = put_request(&location, &original.properties, format, condition);
        self.io.send(request).await.ok()
    }

    async fn delete(&self, name: &[String], suffix: &str) -> Result<WriteStatus> {
        let location = self.object_location(name, suffix)?;
        self.io.send(WriteRequest::DeletePointer { location }).await
    }

    /// Removes a table's name, unless it has taken a commit since `pointer` was read. If the store
    /// refuses the delete, the pointer is put back where that can be done.
    pub async fn drop_table(&self, table: &[String], pointer: &EcsPointer) -> Result<WriteStatus> {
        match self.fence(table, pointer).await? {
            WriteStatus::Done => {}
            WriteStatus::Unknown(_) if self.read_fenced(table, pointer).await.is_some() => {}
            not_fenced => return Ok(not_fenced),
        }

        let refusal = match self.delete(table, TABLE_SUFFIX).await {
            Ok(status) => return Ok(status),
            Err(refusal) => refusal,
        };
        if matches!(
            self.undo_fence(table, pointer).await,
            Some(WriteStatus::Done)
        ) {
            return Err(refusal);
        }
        let remedy = format!(
            "{} The table's pointer is now empty, and its metadata file is {}. Make the same \
             change again to finish.",
            refusal.remedy, pointer.location
        );
        Err(refusal.with_remedy(remedy))
    }

    /// Renames a table by copying its `pointer` and dropping the old name. In between, both names
    /// lead to the one version.
    pub async fn rename(
        &self,
        from: &[String],
        to: &[String],
        pointer: &EcsPointer,
    ) -> Result<WriteStatus> {
        let read_copy = async || {
            let target = self.table(to).await?;
            Result::Ok(target.filter(|target| target.location == pointer.location))
        };

        if !pointer.is_dropped {
            let format = self.format_of(pointer).await?;
            let location = self.object_location(to, TABLE_SUFFIX)?;
            let request = put_request(
                &location,
                &pointer.properties,
                format,
                WriteCondition::IsAbsent,
            );
            match self.io.send(request).await? {
                WriteStatus::Done => {}
                // The copy may be there all the same, from this try or from an earlier one.
                _ if read_copy().await?.is_some_and(|copy| !copy.is_dropped) => {}
                not_copied => return Ok(not_copied),
            }
        }

        let dropped = self.drop_table(from, pointer).await;
        // If the old name has taken a commit meanwhile, the copy is stale and must go.
        if matches!(dropped, Ok(WriteStatus::Conflict(_)))
            && let Some(source) = self.table(from).await?
            && source.location != pointer.location
            && let Some(copy) = read_copy().await?
        {
            self.drop_table(to, &copy).await?;
        }
        dropped
    }
}

#[async_trait::async_trait(?Send)]
impl NamespaceLister for EcsCatalog {
    /// Gives folders too, as Java lets a table be made in a namespace that has no object.
    async fn list_for_walk(&self, namespace: &[String]) -> Result<Children> {
        let listing = self.list(namespace).await?;
        let namespaces = names_with_suffix(&listing.leaves, NAMESPACE_SUFFIX);
        let tables = names_with_suffix(&listing.leaves, TABLE_SUFFIX);

        let belongs_to_table = |folder: &String| {
            tables.binary_search(folder).is_ok()
                || folder.contains('=')
                || (!namespace.is_empty() && matches!(folder.as_str(), "data" | "metadata"))
        };
        let mut branches = listing.branches;
        branches.retain(|folder| {
            !is_only_dots(folder)
                && (namespaces.binary_search(folder).is_ok() || !belongs_to_table(folder))
        });
        Ok(Children {
            branches,
            leaves: tables,
            views: listing.views,
        })
    }
}

/// Gives the condition that the object at `location` is still as it was read.
fn if_unchanged(location: &str, pointer: &EcsPointer) -> Result<WriteCondition> {
    let etag = pointer.etag.clone().ok_or_else(|| hidden_etag(location))?;
    Ok(WriteCondition::HasEtag(etag))
}

/// Gives the sorted names, without the suffix, of the files that end in it.
fn names_with_suffix(files: &[String], suffix: &str) -> Vec<String> {
    let mut names: Vec<_> = files
        .iter()
        .filter_map(|file| file.strip_suffix(suffix))
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect();
    names.sort();
    names
}
