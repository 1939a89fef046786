//! Charges a socket's largest message to the server's memory budget, as it arrives.
//!
//! The frames' buffer keeps the size that it once needed, which may be twice the message, so the
//! reservation never shrinks.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use actix_web::error::PayloadError;
use actix_web::{FromRequest, HttpRequest, dev, web};
use futures_util::StreamExt;
use gavel_service::Reservation;

use crate::http::{Error, Result};

pub struct Meter {
    memory: RefCell<Reservation>,
    /// The bytes that have come since the last whole message.
    pending: Cell<usize>,
    refusal: Cell<Option<Error>>,
}

impl Meter {
    /// Gives the payload that is to be read in place of this one.
    pub async fn attach(
        request: &HttpRequest,
        payload: dev::Payload,
        memory: Reservation,
    ) -> Result<(Rc<Self>, web::Payload)> {
        let meter = Rc::new(Self {
            memory: memory.into(),
            pending: Cell::new(0),
            refusal: Cell::new(None),
        });
        let counting = meter.clone();
        let metered = payload
            .map(move |chunk| chunk.and_then(|chunk| counting.count(chunk.len()).map(|()| chunk)));
        let mut metered = dev::Payload::Stream { payload: metered.boxed_local() };
        let payload = web::Payload::from_request(request, &mut metered).await;
        Ok((meter, payload.map_err(Error::internal)?))
    }

    pub fn end_message(&self) {
        self.pending.set(0);
    }

    /// The reason that the payload broke off, if that was this meter's doing.
    pub fn refusal(&self) -> Option<Error> {
        self.refusal.take()
    }

    fn count(&self, bytes: usize) -> Result<(), PayloadError> {
        self.pending.set(self.pending.get().saturating_add(bytes));
        self.memory.borrow_mut().try_keep(self.pending.get().saturating_mul(2)).map_err(|refusal| {
            self.refusal.set(Some(refusal.into()));
            PayloadError::Overflow
        })
    }
}
