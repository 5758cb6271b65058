//! Calls to the other side of a pipe that wait for their replies. The page and every worker keep
//! their calls here.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use futures::channel::oneshot;
use icesonde_core::{Problem, Result};

/// The open calls of one thread, each with whatever its caller wants to find again by its id.
pub struct PendingCalls<Reply, Context = ()> {
    open: RefCell<HashMap<u32, OpenCall<Reply, Context>>>,
    last_id: Cell<u32>,
}

struct OpenCall<Reply, Context> {
    sender: oneshot::Sender<Reply>,
    context: Context,
}

impl<Reply, Context> Default for PendingCalls<Reply, Context> {
    fn default() -> Self {
        Self {
            open: RefCell::default(),
            last_id: Cell::new(0),
        }
    }
}

impl<Reply, Context> PendingCalls<Reply, Context> {
    /// Gives an id for a message that needs no reply.
    pub fn new_id(&self) -> u32 {
        self.last_id.set(self.last_id.get().wrapping_add(1));
        self.last_id.get()
    }

    /// Opens a call, and gives its id and its reply. The reply is an error if the call is cancelled
    /// first.
    pub fn open(
        &self,
        context: Context,
    ) -> (
        u32,
        impl Future<Output = Result<Reply>> + use<Reply, Context>,
    ) {
        let id = self.new_id();
        let (sender, receiver) = oneshot::channel();
        self.open
            .borrow_mut()
            .insert(id, OpenCall { sender, context });
        (id, async {
            receiver.await.map_err(|_| Problem::cancelled())
        })
    }

    /// Ends a call with its reply. A reply that nobody waits for any more is dropped.
    pub fn deliver(&self, id: u32, reply: Reply) {
        let call = self.open.borrow_mut().remove(&id);
        if let Some(call) = call {
            drop(call.sender.send(reply));
        }
    }

    /// Ends a call without a reply, and says whether it was still open.
    pub fn cancel(&self, id: u32) -> bool {
        self.open.borrow_mut().remove(&id).is_some()
    }

    /// The context of a call that is still open.
    pub fn context(&self, id: u32) -> Option<Context>
    where
        Context: Clone,
    {
        self.open.borrow().get(&id).map(|call| call.context.clone())
    }

    /// Gives the ids of the open calls whose context satisfies `predicate`, in no set order.
    pub fn ids_where(&self, predicate: impl Fn(&Context) -> bool) -> Vec<u32> {
        self.open
            .borrow()
            .iter()
            .filter(|(_, call)| predicate(&call.context))
            .map(|(id, _)| *id)
            .collect()
    }
}
