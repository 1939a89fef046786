//! The state that every route shares.

use std::sync::{Arc, OnceLock};

use actix_web::HttpRequest;
use actix_web::dev::Payload;
use actix_web::http::header::CONTENT_LENGTH;
use bytes::Bytes;
use gavel_service::Service;
use tokio::sync::Semaphore;

use super::body::{BodyReader, MaxSize};
use super::connection::Connection;
use super::error::Result;
use super::origin::Origins;
use super::upload::Uploads;
use crate::config::Config;

const MAX_SOCKETS: usize = 1000;

pub struct Context {
    pub service: Arc<Service>,
    pub config: Config,
    pub origins: Origins,
    pub uploads: Uploads,
    /// Each open WebSocket holds one permit.
    pub sockets: Arc<Semaphore>,
    /// Anyone may ask for `/openapi.json`, so it is written only once for each sample language, with
    /// and without the need for a key.
    pub descriptions: [[OnceLock<Bytes>; 2]; 2],
}

impl Context {
    pub fn new(config: Config, service: Arc<Service>) -> Self {
        Self {
            origins: Origins::new(&config, &service.policy.access),
            uploads: Uploads::new(config.upload_dir.clone()),
            sockets: Arc::new(Semaphore::new(MAX_SOCKETS)),
            descriptions: Default::default(),
            service,
            config,
        }
    }

    pub fn read(&self, request: &HttpRequest, body: Payload, most: MaxSize) -> Result<BodyReader> {
        let length = request.headers().get(CONTENT_LENGTH);
        let length = length.and_then(|length| length.to_str().ok()?.parse().ok());
        let connection = Connection::of(request).cloned();
        BodyReader::new(body, connection, length.unwrap_or(0), most, self.config.client_timeout)
    }
}
