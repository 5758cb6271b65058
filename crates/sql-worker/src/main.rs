//! The SQL worker, which is downloaded for the first query.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use icesonde_protocol::message::{FromWorker, ToWorker};
use icesonde_protocol::sql::SqlCall;
use icesonde_sql::SqlWorker;
use icesonde_workers::peer_port::PeerPort;
use icesonde_workers::port;

thread_local! {
    /// The port of each scanner, by its number. Each job gets new ones.
    static SCANNERS: RefCell<HashMap<u8, PeerPort>> = RefCell::default();
}

fn main() {
    let worker = Rc::new(SqlWorker::new(send));
    port::listen(move |message, attachments| {
        let payload = attachments.payload();
        let (ToWorker::UseScanner { scanner }, Some(port)) = (&message, attachments.port) else {
            return worker.handle_message(message, payload);
        };
        let worker = worker.clone();
        let port = PeerPort::open(port, move |message, answer| {
            if let FromWorker::Answer { id } = message {
                worker.handle_message(ToWorker::Reply { id }, answer);
            }
        });
        SCANNERS.with_borrow_mut(|scanners| scanners.insert(*scanner, port));
    });
}

/// Sends a question straight to its scanner, and any other message to the page.
fn send(message: &FromWorker, payload: &[u8]) {
    let &FromWorker::Call {
        id,
        call: SqlCall::Scanner { session, scanner },
    } = message
    else {
        return port::send(message, payload);
    };
    SCANNERS.with_borrow(|scanners| {
        if let Some(port) = scanners.get(&scanner) {
            port.send(&ToWorker::Ask { id, session }, payload);
        }
    });
}
