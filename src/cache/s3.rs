//! A [`Store`] on S3, or on any server that speaks its protocol.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::buffered::BufWriter;
use object_store::path::Path as Name;
use object_store::{ClientConfigKey, Error, ObjectStore, ObjectStoreExt, PutMode, RetryConfig};
use tokio::runtime::Runtime;

use super::remote::Store;

const PART_BYTES: u64 = 16 << 20;

pub struct S3 {
    runtime: Runtime,
    store: Arc<dyn ObjectStore>,
    prefix: String,
    /// A server may repeat them in its errors.
    secrets: Vec<String>,
}

impl S3 {
    pub fn connect(url: &str, instance_credentials: bool) -> Result<Self, String> {
        let place =
            url.strip_prefix("s3://").filter(|place| !place.is_empty() && !place.contains('@'));
        let place = place.ok_or("a remote cache is s3://BUCKET or s3://BUCKET/PREFIX; credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")?;
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        let builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
        let is_anonymous =
            builder.get_config_value(&Key::SkipSignature).is_some_and(|skips| skips == "true");
        // Left to itself, the library would go on to ask the cloud's metadata address.
        if builder.get_config_value(&Key::AccessKeyId).is_none()
            && !is_anonymous
            && !instance_credentials
        {
            return Err("the remote cache needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public \
                        bucket, or --instance-credentials on a cloud machine"
                .into());
        }
        let secrets = [Key::AccessKeyId, Key::SecretAccessKey, Key::Token]
            .iter()
            .filter_map(|key| builder.get_config_value(key))
            .collect();
        #[expect(deprecated, reason = "the other provider, aws-lc, is a large C build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let retry = RetryConfig {
            max_retries: 3,
            retry_timeout: Duration::from_secs(20),
            ..RetryConfig::default()
        };
        let builder = builder
            .with_retry(retry)
            .with_config(Key::Client(ClientConfigKey::Timeout), "1h")
            .with_config(Key::Client(ClientConfigKey::ReadTimeout), "30s");
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(|error| error.to_string())?;
        let store = Arc::new(
            builder
                .build()
                .map_err(|error| format!("the remote cache is not set up rightly: {error}"))?,
        );
        Ok(Self { runtime, store, prefix: prefix.into(), secrets })
    }

    fn name(&self, name: &str) -> Name {
        format!("{}/{name}", self.prefix).into()
    }

    fn redacted(&self, error: impl ToString) -> io::Error {
        let text = self
            .secrets
            .iter()
            .filter(|secret| !secret.is_empty())
            .fold(error.to_string(), |text, secret| text.replace(secret, "…"));
        io::Error::other(crate::download::hide_secrets(&text))
    }
}

impl Store for S3 {
    fn get(&self, name: &str, mut limit: u64, sink: &mut dyn Write) -> io::Result<bool> {
        self.runtime.block_on(async {
            let mut pieces = match self.store.get(&self.name(name)).await {
                Err(Error::NotFound { .. }) => return Ok(false),
                found => found.map_err(|error| self.redacted(error))?.into_stream(),
            };
            while let Some(piece) = pieces.next().await.filter(|_| limit > 0) {
                limit -= io::copy(
                    &mut piece.map_err(|error| self.redacted(error))?.as_ref().take(limit),
                    sink,
                )?;
            }
            Ok(true)
        })
    }

    fn size(&self, name: &str) -> io::Result<Option<u64>> {
        match self.runtime.block_on(self.store.head(&self.name(name))) {
            Err(Error::NotFound { .. }) => Ok(None),
            found => found.map(|object| Some(object.size)).map_err(|error| self.redacted(error)),
        }
    }

    fn put(&self, name: &str, file: &Path, replace: bool) -> io::Result<()> {
        self.runtime.block_on(async {
            if !replace {
                // Whichever of two racing writers wins, its record is right.
                return match self
                    .store
                    .put_opts(&self.name(name), std::fs::read(file)?.into(), PutMode::Create.into())
                    .await
                {
                    Ok(_) | Err(Error::AlreadyExists { .. }) => Ok(()),
                    Err(error) => Err(self.redacted(error)),
                };
            }
            let (file, mut upload) = (
                File::open(file)?,
                BufWriter::with_capacity(self.store.clone(), self.name(name), PART_BYTES as usize)
                    .with_max_concurrency(2),
            );
            loop {
                let mut part = Vec::new();
                if (&file).take(PART_BYTES).read_to_end(&mut part)? == 0 {
                    return tokio::io::AsyncWriteExt::shutdown(&mut upload)
                        .await
                        .map_err(|error| self.redacted(error));
                }
                upload.put(part.into()).await.map_err(|error| self.redacted(error))?;
            }
        })
    }
}
