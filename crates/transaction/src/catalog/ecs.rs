//! Commits to an ECS catalog: the next metadata file is stored, and then the table's pointer is swapped.

use async_trait::async_trait;
use icesonde_client::ecs::{EcsCatalog, EcsFormat};
use icesonde_client::java_properties::PropertyList;
use icesonde_client::listing::NamespaceLister;
use icesonde_client::write_request::Children;
use icesonde_core::{Problem, Result};

use super::operations::{CatalogOperations, CatalogUpdate};
use crate::base::BaseVersion;
use crate::commit::attempt::{CommitAttempt, CommitEvidence};
use crate::metadata_file;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;
use crate::table_pointer::TablePointer;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

pub(super) struct EcsOperations {
    env: WriteEnv,
    names: EcsCatalog,
}

impl EcsOperations {
    pub(crate) fn new(env: WriteEnv, root: &str) -> Self {
        Self {
            names: EcsCatalog::new(env.catalog_io.clone(), root),
            env,
        }
    }

    async fn create(&self, table: &[String], own: String) -> Result<CommitAttempt> {
        let request = self.names.create_table_request(table, &own).await?;
        Ok(CommitAttempt {
            answer: self.env.catalog_io.send(request).await,
            evidence: CommitEvidence::File {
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
    async fn table_pointer(&self, table: &[String], _: bool) -> Result<Option<TablePointer>> {
        Ok(self.names.table(table).await?.map(|pointer| TablePointer {
            location: pointer.location.clone(),
            metadata: None,
            is_dropped: pointer.is_dropped,
            date_ms: pointer.date_ms,
            ecs_pointer: pointer,
        }))
    }

    async fn namespace_properties(&self, name: &[String]) -> Result<Option<PropertyList>> {
        self.names.namespace(name).await
    }

    async fn children(&self, namespace: &[String]) -> Result<Children> {
        self.names.children(namespace).await
    }

    async fn ecs(&self) -> Result<Option<(&str, EcsFormat)>> {
        Ok(Some((self.names.root(), self.names.dialect().await?)))
    }

    async fn check_conditional_writes(&self) -> Result<()> {
        self.names.check_conditional_writes().await
    }

    async fn stage_create(&self, _: &[String], metadata: &RawObject) -> Result<BaseVersion> {
        BaseVersion::staged(&self.env, metadata.text().as_bytes())
    }

    async fn commit_table(
        &self,
        table: &[String],
        base: &BaseVersion,
        updates: &[MetadataUpdate],
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt> {
        if base.is_staged() {
            return self
                .create(
                    table,
                    metadata_file::write_next(&self.env, base, updates, written).await?,
                )
                .await;
        }
        let swap_to = self
            .names
            .prepare_swap(table, &base.pointer.ecs_pointer)
            .await?;
        let own = metadata_file::write_next(&self.env, base, updates, written).await?;
        let answer = self.env.catalog_io.send(swap_to(&own)).await;
        Ok(CommitAttempt {
            answer,
            evidence: CommitEvidence::File {
                table: table.to_vec(),
                base: Some(base.pointer.location.clone()),
                own,
            },
        })
    }

    async fn update_catalog(
        &self,
        step: &CatalogUpdate,
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt> {
        let (answer, evidence) = match step {
            CatalogUpdate::CreateTable { name, metadata } => {
                return self
                    .create(
                        name,
                        metadata_file::write(&self.env, metadata, 0, &[], written).await?,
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
                        metadata_file::write_next(&self.env, base, updates, written).await?,
                    )
                    .await;
            }
            CatalogUpdate::CreateNamespace(name, properties) => {
                let create = self
                    .names
                    .create_namespace_request(name, properties)
                    .await?;
                (
                    self.env.catalog_io.send(create).await,
                    CommitEvidence::Namespace(name.clone(), true),
                )
            }
            CatalogUpdate::DropNamespace(name) => (
                self.names.drop_namespace(name).await,
                CommitEvidence::Namespace(name.clone(), false),
            ),
            CatalogUpdate::DropTable(name, head) => (
                self.names.drop_table(name, &head.ecs_pointer).await,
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
                        .rename(from, to, &head.ecs_pointer)
                        .await
                        .map_err(unfinished),
                    CommitEvidence::Tables(vec![(from.clone(), false), (to.clone(), true)]),
                )
            }
        };
        Ok(CommitAttempt { answer, evidence })
    }
}
