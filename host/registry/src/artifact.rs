//! A module in the CNCF's layout for Wasm artifacts.

use std::collections::BTreeMap;

use callgate_core::modules::Signature;
use callgate_core::sandbox::{Inspected, Sandbox};
use oci_client::client::{Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use serde_json::json;

use crate::error::Error;
use crate::file::ModuleFile;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
/// The annotation of the manifest that holds the text of the `.sig` file.
const SIGNATURE: &str = "callgate.signature";

pub(crate) struct Artifact {
    pub(crate) layers: [ImageLayer; 1],
    pub(crate) config: Config,
    pub(crate) manifest: OciImageManifest,
}

impl Artifact {
    /// Refuses a file that fits neither world, or that its signature is not of.
    pub(crate) fn of(module: ModuleFile, sandbox: &Sandbox) -> Result<Self, Error> {
        let digest = module.digest();
        let mut annotations = None;
        if let Some(signature) = &module.signature {
            if !signature.covers(&digest) {
                return Err(Error::WrongSignature);
            }
            annotations = Some(BTreeMap::from([(SIGNATURE.into(), json!(signature).to_string())]));
        }
        let component = sandbox.inspect(&module.wasm).map_err(Error::NotAModule)?;
        let config = config(&component, &digest);
        let layers = [ImageLayer::new(module.wasm, LAYER_TYPE.into(), None)];
        let mut manifest = OciImageManifest::build(&layers, &config, annotations);
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
        Ok(Self { layers, config, manifest })
    }
}

fn config(component: &Inspected, digest: &str) -> Config {
    let config = json!({
        "created": format!("{:.0}", jiff::Timestamp::now()),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [format!("sha256:{digest}")],
        "component": {"imports": component.imports(), "exports": component.exports()},
    });
    Config::new(config.to_string(), CONFIG_TYPE.into(), None)
}

pub(crate) fn wasm_layer(manifest: &OciImageManifest) -> Result<&OciDescriptor, Error> {
    match manifest.layers.as_slice() {
        [layer] if layer.media_type == LAYER_TYPE => Ok(layer),
        _ => Err(Error::NotAnArtifact),
    }
}

pub(crate) fn signature(manifest: &OciImageManifest) -> Result<Option<Signature>, Error> {
    let Some(annotations) = &manifest.annotations else { return Ok(None) };
    let Some(json) = annotations.get(SIGNATURE) else { return Ok(None) };
    Signature::parse(json.as_bytes()).map(Some).map_err(Error::UnreadableSignature)
}
