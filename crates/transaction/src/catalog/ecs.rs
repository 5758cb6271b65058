//! Commits to an ECS catalog: the next metadata file is stored, and then the table's pointer is swapped.

use async_trait::async_trait;
use icesonde_client::ecs::{Dialect, EcsCatalog};
use icesonde_client::listing::Namespaces;
use icesonde_client::properties::Properties;
use icesonde_client::write_request::Children;
use icesonde_core::{Problem, Result};

use super::{Catalog, Step};
use crate::attempt::{Attempt, Trace};
use crate::base::Base;
use crate::document;
use crate::head::Head;
use crate::lake::{Lake, Written};
use crate::object::Object;
use crate::update::Update;

pub(super) struct Ecs {
    lake: Lake,
    names: EcsCatalog,
}

impl Ecs {
    pub fn new(lake: Lake, root: &str) -> Self {
        Self { names: EcsCatalog::new(lake.catalog_io.clone(), root), lake }
    }

    async fn create(&self, table: &[String], own: String) -> Result<Attempt> {
        let request = self.names.create_table_request(table, &own).await?;
        Ok(Attempt {
            answer: self.lake.catalog_io.send(request).await,
            trace: Trace::File { table: table.to_vec(), base: None, own },
        })
    }
}

#[async_trait(?Send)]
impl Namespaces for Ecs {
    async fn places(&self, namespace: &[String]) -> Result<Children> {
        self.names.places(namespace).await
    }
}

#[async_trait(?Send)]
impl Catalog for Ecs {
    async fn head(&self, table: &[String], _: bool) -> Result<Option<Head>> {
        Ok(self.names.table(table).await?.map(|pointer| Head {
            location: pointer.location.clone(),
            metadata: None,
            is_dropped: pointer.is_dropped,
            date_ms: pointer.date_ms,
            pointer,
        }))
    }

    async fn namespace(&self, name: &[String]) -> Result<Option<Properties>> {
        self.names.namespace(name).await
    }

    async fn children(&self, namespace: &[String]) -> Result<Children> {
        self.names.children(namespace).await
    }

    async fn ecs(&self) -> Result<Option<(&str, Dialect)>> {
        Ok(Some((self.names.root(), self.names.dialect().await?)))
    }

    async fn prove(&self) -> Result<()> {
        self.names.check_conditional_writes().await
    }

    async fn stage(&self, _: &[String], metadata: &Object) -> Result<Base> {
        Base::unpublished(&self.lake, metadata.text().as_bytes())
    }

    async fn commit(&self, table: &[String], base: &Base, updates: &[Update], written: &Written) -> Result<Attempt> {
        if base.is_unpublished() {
            return self.create(table, document::write_next(&self.lake, base, updates, written).await?).await;
        }
        let swap_to = self.names.prepare_swap(table, &base.head.pointer).await?;
        let own = document::write_next(&self.lake, base, updates, written).await?;
        let answer = self.lake.catalog_io.send(swap_to(&own)).await;
        Ok(Attempt {
            answer,
            trace: Trace::File { table: table.to_vec(), base: Some(base.head.location.clone()), own },
        })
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
                let create = self.names.create_namespace_request(name, properties).await?;
                (self.lake.catalog_io.send(create).await, Trace::Namespace(name.clone(), true))
            }
            Step::DropNamespace(name) => (self.names.drop_namespace(name).await, Trace::Namespace(name.clone(), false)),
            Step::DropTable(name, head) => {
                (self.names.drop_table(name, &head.pointer).await, Trace::Tables(vec![(name.clone(), false)]))
            }
            Step::RenameTable { from, to, head } => {
                let unfinished = |problem: Problem| {
                    let remedy =
                        format!("{} The table may have both names now. Rename it again to finish.", problem.remedy);
                    problem.remedy(remedy)
                };
                (
                    self.names.rename(from, to, &head.pointer).await.map_err(unfinished),
                    Trace::Tables(vec![(from.clone(), false), (to.clone(), true)]),
                )
            }
        };
        Ok(Attempt { answer, trace })
    }
}
