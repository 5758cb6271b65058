//! The worker that plans and commits changes. It is downloaded only when the user asks for one.

use icesonde_protocol::message::FromWorker;
use icesonde_transaction::lake::{Bounds, Lake};
use icesonde_views::ChangeSession;
use icesonde_workers::host::Host;
use icesonde_workers::port;

fn main() {
    let host = Host::new(
        |remote| {
            ChangeSession::new(Lake {
                storage: remote.clone(),
                decoder: remote.clone(),
                catalog_io: remote.clone(),
                queries: remote,
                bounds: Bounds::default(),
            })
        },
        |session, id, request| {
            Box::pin(async move {
                session.answer(request, &|coverage| port::send(&FromWorker::Progress { id, coverage }, &[])).await
            })
        },
    );
    port::listen(move |message, payload| host.hear(message, payload));
}
