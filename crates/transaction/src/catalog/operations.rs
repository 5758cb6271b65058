//! What a catalog must offer to take commits.

use async_trait::async_trait;
use icesonde_client::ecs::EcsFormat;
use icesonde_client::java_properties::PropertyList;
use icesonde_client::listing::NamespaceLister;
use icesonde_client::write_request::Children;
use icesonde_core::Result;

use crate::base::BaseVersion;
use crate::commit::attempt::CommitAttempt;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;
use crate::table_pointer::TablePointer;
use crate::uncommitted_files::UncommittedFiles;

/// One change to a catalog's names.
pub enum CatalogUpdate {
    /// Creates a namespace, unless it exists.
    CreateNamespace {
        /// The levels of the namespace's name.
        name: Vec<String>,
        /// The properties that it starts with.
        properties: PropertyList,
    },
    /// Drops the namespace of this name.
    DropNamespace(Vec<String>),
    /// Creates a table with no snapshot.
    CreateTable {
        /// The table's namespace and its own name.
        name: Vec<String>,
        /// The whole first version of its metadata.
        metadata: RawObject,
    },
    /// Gives a name to a table that exists, which starts from the version that follows `base`.
    RegisterTable {
        /// The table's namespace and its own name.
        name: Vec<String>,
        /// The metadata file that the user has given.
        base: BaseVersion,
        /// The changes from `base` to the version that is registered.
        updates: Vec<MetadataUpdate>,
    },
    /// Gives a table another name.
    RenameTable {
        /// The whole name now.
        from: Vec<String>,
        /// The whole name afterwards.
        to: Vec<String>,
        /// The table's pointer, as the plan read it.
        pointer: TablePointer,
    },
    /// Removes a table's name.
    DropTable {
        /// The table's namespace and its own name.
        name: Vec<String>,
        /// The table's pointer, as the plan read it.
        pointer: TablePointer,
    },
}

/// How much a catalog is asked to say of a table.
#[derive(Clone, Copy)]
pub enum PointerDetail {
    /// The location of the metadata file is enough.
    LocationOnly,
    /// The metadata's text is wanted too, from a catalog that serves it.
    WithMetadata,
}

/// Where an ECS catalog keeps its objects, and how it spells them.
pub struct EcsLayout<'a> {
    /// The folder that holds the whole catalog.
    pub root: &'a str,
    /// The format of its objects.
    pub format: EcsFormat,
}

/// The reads and the atomic writes of one catalog.
///
/// From the methods that write, an error means that the deciding request was not sent. They record
/// in `written` any file that they store.
#[async_trait(?Send)]
pub trait CatalogOperations: NamespaceLister {
    /// Reads a table's pointer to its current metadata, or gives `None` if there is no such table.
    async fn table_pointer(
        &self,
        table: &[String],
        detail: PointerDetail,
    ) -> Result<Option<TablePointer>>;

    /// Reads a namespace's properties, or gives `None` if there is no such namespace.
    async fn namespace_properties(&self, name: &[String]) -> Result<Option<PropertyList>>;

    /// Lists the namespaces, tables and views that are directly in a namespace.
    async fn children(&self, namespace: &[String]) -> Result<Children>;

    /// Finds the layout of an ECS catalog, which may take requests. Any other gives `None`.
    async fn ecs_layout(&self) -> Result<Option<EcsLayout<'_>>> {
        Ok(None)
    }

    /// Fails unless a commit that loses a race will be refused.
    async fn check_conditional_writes(&self) -> Result<()> {
        Ok(())
    }

    /// Gives the first version of a table as the catalog would have it, from our own `metadata`.
    ///
    /// The table is created only by a later commit on that version.
    async fn stage_create(&self, table: &[String], metadata: &RawObject) -> Result<BaseVersion>;

    /// Tries once to replace `base` atomically with the version that has the `updates`.
    async fn commit_table(
        &self,
        table: &[String],
        base: &BaseVersion,
        updates: &[MetadataUpdate],
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt>;

    /// Tries once to make a change to the catalog's names.
    async fn update_catalog(
        &self,
        update: &CatalogUpdate,
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt>;
}

impl dyn CatalogOperations + '_ {
    /// Whether the name has a pointer, even one that a drop has yet to delete.
    pub(crate) async fn has_table(&self, name: &[String]) -> Result<bool> {
        let pointer = self.table_pointer(name, PointerDetail::LocationOnly);
        Ok(pointer.await?.is_some())
    }

    /// Whether a namespace of this name exists.
    pub(crate) async fn has_namespace(&self, name: &[String]) -> Result<bool> {
        Ok(self.namespace_properties(name).await?.is_some())
    }

    /// Whether this is an ECS catalog. It reads the layout, and fails if that does.
    pub(crate) async fn is_ecs(&self) -> Result<bool> {
        Ok(self.ecs_layout().await?.is_some())
    }
}
