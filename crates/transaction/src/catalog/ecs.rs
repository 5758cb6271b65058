//! Commits to an ECS catalog: the next metadata file is stored, and then the table's pointer is swapped.

use async_trait::async_trait;
use icesonde_client::ecs::{EcsCatalog, EcsFormat};
use icesonde_client::java_properties::PropertyList;
use icesonde_client::listing::NamespaceLister;
use icesonde_client::write_request::Children;
use icesonde_core::{Problem, Result};

use super::{CatalogOperations, CatalogUpdate};
use crate::attempt::{CommitAttempt, CommitEvidence};
use crate::base::BaseVersion;
use crate::metadata_file;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;
use crate::table_pointer::TablePointer;
use crate::write_env::{UncommittedFiles, WriteEnv};

pub(super) struct EcsOperations {
    lake: WriteEnv,
    names: EcsCatalog,
}

impl EcsOperations {
    pub(crate) fn new(lake: WriteEnv, root: &str) -> Self {
        Self {
            names: EcsCatalog::new(lake.catalog_io.clone(), root),
            lake,
        }
    }

    async fn create(&self, table: &[String], own: String) -> Result<CommitAttempt> {
        let request = self.names.create_table_request(table, &own).await?;
        Ok(CommitAttempt {
            answer: self.lake.catalog_io.send(request).await,
            trace: CommitEvidence::File {
                table: table.to_vec(),
                base: None,
                own,
            },
        })
    }
}

#[async_trait(?Send)]
impl NamespaceLister for EcsOperations {
    async fn places(&self, namespace: &[String]) -> Result<Children> {
        self.names.places(namespace).await
    }
}

#[async_trait(?Send)]
impl CatalogOperations for EcsOperations {
    async fn head(&self, table: &[String], _: bool) -> Result<Option<TablePointer>> {
        Ok(self.names.table(table).await?.map(|pointer| TablePointer {
            location: pointer.location.clone(),
            metadata: None,
            is_dropped: pointer.is_dropped,
            date_ms: pointer.date_ms,
            pointer,
        }))
    }

    async fn namespace(&self, name: &[String]) -> Result<Option<PropertyList>> {
        self.names.namespace(name).await
    }

    async fn children(&self, namespace: &[String]) -> Result<Children> {
        self.names.children(namespace).await
    }

    async fn ecs(&self) -> Result<Option<(&str, EcsFormat)>> {
        Ok(Some((self.names.root(), self.names.dialect().await?)))
    }

    async fn prove(&self) -> Result<()> {
        self.names.check_conditional_writes().await
    }

    async fn stage(&self, _: &[String], metadata: &RawObject) -> Result<BaseVersion> {
        BaseVersion::unpublished(&self.lake, metadata.text().as_bytes())
    }

    async fn commit(
        &self,
        table: &[String],
        base: &BaseVersion,
        updates: &[MetadataUpdate],
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt> {
        if base.is_unpublished() {
            return self
                .create(
                    table,
                    metadata_file::write_next(&self.lake, base, updates, written).await?,
                )
                .await;
        }
        let swap_to = self.names.prepare_swap(table, &base.head.pointer).await?;
        let own = metadata_file::write_next(&self.lake, base, updates, written).await?;
        let answer = self.lake.catalog_io.send(swap_to(&own)).await;
        Ok(CommitAttempt {
            answer,
            trace: CommitEvidence::File {
                table: table.to_vec(),
                base: Some(base.head.location.clone()),
                own,
            },
        })
    }

    async fn take(
        &self,
        step: &CatalogUpdate,
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt> {
        let (answer, trace) = match step {
            CatalogUpdate::CreateTable { name, metadata } => {
                return self
                    .create(
                        name,
                        metadata_file::write(&self.lake, metadata, 0, &[], written).await?,
                    )
                    .await;
            }
            CatalogUpdate::Register {
                name,
                base,
                updates,
            } => {
                return self
                    .create(
                        name,
                        metadata_file::write_next(&self.lake, base, updates, written).await?,
                    )
                    .await;
            }
            CatalogUpdate::CreateNamespace(name, properties) => {
                let create = self
                    .names
                    .create_namespace_request(name, properties)
                    .await?;
                (
                    self.lake.catalog_io.send(create).await,
                    CommitEvidence::Namespace(name.clone(), true),
                )
            }
            CatalogUpdate::DropNamespace(name) => (
                self.names.drop_namespace(name).await,
                CommitEvidence::Namespace(name.clone(), false),
            ),
            CatalogUpdate::DropTable(name, head) => (
                self.names.drop_table(name, &head.pointer).await,
                CommitEvidence::Tables(vec![(name.clone(), false)]),
            ),
            CatalogUpdate::RenameTable { from, to, head } => {
                let unfinished = |problem: Problem| {
                    let remedy = format!(
                        "{} The table may have both names now. Rename it again to finish.",
                        problem.remedy
                    );
                    problem.remedy(remedy)
                };
                (
                    self.names
                        .rename(from, to, &head.pointer)
                        .await
                        .map_err(unfinished),
                    CommitEvidence::Tables(vec![(from.clone(), false), (to.clone(), true)]),
                )
            }
        };
        Ok(CommitAttempt { answer, trace })
    }
}
