//! Commits to an ECS catalog: stores the next metadata file, and then swaps the table's pointer.

use async_trait::async_trait;
use icesonde_client::ecs::EcsCatalog;
use icesonde_client::java_properties::PropertyList;
use icesonde_client::listing::NamespaceLister;
use icesonde_client::write_request::Children;
use icesonde_core::{Problem, Result};

use super::operations::{CatalogOperations, CatalogUpdate, EcsLayout, PointerDetail};
use crate::base::BaseVersion;
use crate::commit::attempt::{CommitAttempt, CommitEvidence};
use crate::metadata_file;
use crate::metadata_update::MetadataUpdate;
use crate::raw_object::RawObject;
use crate::table_pointer::TablePointer;
use crate::uncommitted_files::UncommittedFiles;
use crate::write_env::WriteEnv;

/// A catalog whose pointers are objects in the store, which conditional writes swap atomically.
pub(super) struct EcsOperations {
    env: WriteEnv,
    catalog: EcsCatalog,
}

impl EcsOperations {
    /// Opens the catalog in the folder `root`. It sends nothing.
    pub(super) fn new(env: WriteEnv, root: &str) -> Self {
        Self {
            catalog: EcsCatalog::new(env.catalog_io.clone(), root),
            env,
        }
    }

    /// Points a new name at a metadata file that is stored, unless the name is taken.
    async fn create_pointer(&self, table: &[String], new_file: String) -> Result<CommitAttempt> {
        let request = self.catalog.create_table_request(table, &new_file).await?;
        Ok(CommitAttempt {
            status: self.env.catalog_io.send(request).await,
            evidence: CommitEvidence::MetadataFile {
                table: table.to_vec(),
                base_file: None,
                new_file,
            },
        })
    }
}

#[async_trait(?Send)]
impl NamespaceLister for EcsOperations {
    async fn list_for_walk(&self, namespace: &[String]) -> Result<Children> {
        self.catalog.list_for_walk(namespace).await
    }
}

#[async_trait(?Send)]
impl CatalogOperations for EcsOperations {
    async fn table_pointer(
        &self,
        table: &[String],
        _: PointerDetail,
    ) -> Result<Option<TablePointer>> {
        let ecs_pointer = self.catalog.table(table).await?;
        Ok(ecs_pointer.map(|ecs_pointer| TablePointer {
            location: ecs_pointer.location.clone(),
            metadata: None,
            is_dropped: ecs_pointer.is_dropped,
            date_ms: ecs_pointer.date_ms,
            ecs_pointer,
        }))
    }

    async fn namespace_properties(&self, name: &[String]) -> Result<Option<PropertyList>> {
        self.catalog.namespace(name).await
    }

    async fn children(&self, namespace: &[String]) -> Result<Children> {
        self.catalog.children(namespace).await
    }

    async fn ecs_layout(&self) -> Result<Option<EcsLayout<'_>>> {
        Ok(Some(EcsLayout {
            root: self.catalog.root(),
            format: self.catalog.format().await?,
        }))
    }

    async fn check_conditional_writes(&self) -> Result<()> {
        self.catalog.check_conditional_writes().await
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
            let new_file = metadata_file::write_next(&self.env, base, updates, written).await?;
            return self.create_pointer(table, new_file).await;
        }

        let old_pointer = &base.pointer.ecs_pointer;
        let swap_request = self.catalog.prepare_swap(table, old_pointer).await?;
        let new_file = metadata_file::write_next(&self.env, base, updates, written).await?;
        Ok(CommitAttempt {
            status: self.env.catalog_io.send(swap_request(&new_file)).await,
            evidence: CommitEvidence::MetadataFile {
                table: table.to_vec(),
                base_file: Some(base.pointer.location.clone()),
                new_file,
            },
        })
    }

    async fn update_catalog(
        &self,
        update: &CatalogUpdate,
        written: &UncommittedFiles,
    ) -> Result<CommitAttempt> {
        match update {
            CatalogUpdate::CreateTable { name, metadata } => {
                let new_file = metadata_file::write(&self.env, metadata, 0, &[], written).await?;
                self.create_pointer(name, new_file).await
            }
            CatalogUpdate::RegisterTable {
                name,
                base,
                updates,
            } => {
                let new_file = metadata_file::write_next(&self.env, base, updates, written).await?;
                self.create_pointer(name, new_file).await
            }
            CatalogUpdate::CreateNamespace { name, properties } => {
                let request = self
                    .catalog
                    .create_namespace_request(name, properties)
                    .await?;
                Ok(CommitAttempt {
                    status: self.env.catalog_io.send(request).await,
                    evidence: CommitEvidence::NamespaceCreated(name.clone()),
                })
            }
            CatalogUpdate::DropNamespace(name) => Ok(CommitAttempt {
                status: self.catalog.drop_namespace(name).await,
                evidence: CommitEvidence::NamespaceDropped(name.clone()),
            }),
            CatalogUpdate::DropTable { name, pointer } => Ok(CommitAttempt {
                status: self.catalog.drop_table(name, &pointer.ecs_pointer).await,
                evidence: CommitEvidence::TableDropped(name.clone()),
            }),
            CatalogUpdate::RenameTable { from, to, pointer } => {
                let status = self.catalog.rename(from, to, &pointer.ecs_pointer).await;
                Ok(CommitAttempt {
                    status: status.map_err(unfinished_rename),
                    evidence: CommitEvidence::TableRenamed {
                        from: from.clone(),
                        to: to.clone(),
                    },
                })
            }
        }
    }
}

fn unfinished_rename(problem: Problem) -> Problem {
    let remedy = format!(
        "{} The table may have both names now. Rename the table again to finish.",
        problem.remedy
    );
    problem.with_remedy(remedy)
}
