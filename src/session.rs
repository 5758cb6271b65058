//! Opening a location: connect, find what is there, and have the engine read it.

use std::rc::Rc;

use icesonde_access::{Address, Found, S3Options, Target, locate};
use icesonde_protocol::message::SessionId;
use icesonde_protocol::report::TableInfo;
use icesonde_storage::Result;

use crate::net::{PageStorage, Store};
use crate::workers;

#[derive(Clone)]
pub enum Opened {
    Table { info: TableInfo, location: String, found: Found },
    File(String),
}

/// Dropping it frees all that the engine holds for it.
pub struct Session {
    pub id: SessionId,
    pub opened: Opened,
}

impl Session {
    pub async fn open(address: &Address, options: &S3Options) -> Result<Self> {
        let store = Rc::new(Store::new(address, options)?);
        let target = locate(&PageStorage::new(store.clone()), address).await?;
        let (Target::Parquet { location } | Target::Metadata { location, .. }) = &target;
        let mut session = Self { id: workers::connect(store), opened: Opened::File(location.clone()) };
        if let Target::Metadata { location, found } = target {
            session.opened = Opened::Table { info: workers::open_table(session.id, &location).await?, location, found };
        }
        Ok(session)
    }
}

impl PartialEq for Session {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        workers::disconnect(self.id);
    }
}
