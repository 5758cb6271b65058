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
    CreateNamespace(Vec<String>, PropertyList),
    DropNamespace(Vec<String>),
    /// `metadata` is a whole first version.
    CreateTable {
        name: Vec<String>,
        metadata: RawObject,
    },
    /// The table starts from the version that follows `base`.
    Register {
        name: Vec<String>,
        base: BaseVersion,
        updates: Vec<MetadataUpdate>,
    },
    RenameTable {
        from: Vec<String>,
        to: Vec<String>,
        head: TablePointer,
    },
    DropTable(Vec<String>, TablePointer),
}

/// From the methods that write, an error means that the deciding request was not sent.
#[async_trait(?Send)]
pub trait CatalogOperations: NamespaceLister {
    async fn table_pointer(
        &self,
        table: &[String],
        with_metadata: bool,
    ) -> Result<Option<TablePointer>>;

    async fn namespace_properties(&self, name: &[String]) -> Result<Option<PropertyList>>;

    async fn children(&self, namespace: &[String]) -> Result<Children>;

    /// The root and the dialect of an ECS catalog.
    async fn ecs(&self) -> Result<Option<(&str, EcsFormat)>> {
        Ok(None)
    }

    /// That a lost race will be noticed.
    async fn check_conditional_writes(&self) -> Result<()> {
        Ok(())
    }

    /// The first version of a table as the catalog would have it, which a commit then creates. `metadata` is ours.
    async fn stage_create(&self, table: &[String], metadata: &RawObject) -> Result<BaseVersion>;

    async fn commit_table(
        &self,
        table: &[String],
        base: &BaseVersion,
        updates: &[MetadataUpdate],
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt>;

    async fn update_catalog(
        &self,
        step: &CatalogUpdate,
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt>;
}
