//! `{caches}`: where build tools and package managers keep what they can fetch or make again.
//!
//! Whole folders such as `~/.cache` are left out, since shells and other programs run what they keep there.

use super::places;
use crate::path::{absolute_folders, beneath, file_name};
use crate::wild::{SLASH, WildStr, WildString, plain};
use crate::{Resolve, inquiry};

/// A folder that holds caches.
struct Base {
    /// The variable that moves it, if one does.
    variable: Option<&'static str>,
    /// From the home folder.
    usual: &'static str,
    caches: &'static str,
}

const BASES: [Base; 8] = [
    Base {
        variable: Some("XDG_CACHE_HOME"),
        usual: "/.cache",
        caches:
            "black ccache clang composer coursier Cypress deno fontconfig go-build goimports golangci-lint matplotlib
            mise ms-playwright node node-gyp org.swift.swiftpm pdm pip pipenv pnpm pre-commit prisma pylint pypoetry
            pyright-python rubocop_cache sccache staticcheck typescript uv virtualenv yarn zig",
    },
    Base {
        variable: Some("XDG_DATA_HOME"),
        usual: "/.local/share",
        caches: "NuGet pnpm/.tools pnpm/package-manager-store pnpm/store virtualenv",
    },
    Base { variable: Some("XDG_STATE_HOME"), usual: "/.local/state", caches: "pnpm" },
    Base { variable: Some("XDG_CONFIG_HOME"), usual: "/.config", caches: "go/telemetry" },
    Base {
        variable: Some("CARGO_HOME"),
        usual: "/.cargo",
        caches: ".global-cache .global-cache-journal .package-cache .package-cache-mutate advisory-db advisory-db..lock
            advisory-dbs git registry",
    },
    Base { variable: Some("GOPATH"), usual: "/go", caches: "pkg/mod pkg/sumdb" },
    Base {
        variable: Some("GRADLE_USER_HOME"),
        usual: "/.gradle",
        caches: ".tmp caches daemon native notifications workers wrapper",
    },
    Base {
        variable: None,
        usual: "",
        caches:
            ".bun/install/cache .bundle/cache .composer/cache .hex/packages .ivy2/cache .m2/repository .m2/wrapper .npm
            .nuget/packages .pnpm-store .pub-cache/hosted .sbt/boot .yarn/berry",
    },
];

/// Each names one cache.
const VARIABLES: &str = "CARGO_TARGET_DIR GOCACHE GOMODCACHE NPM_CONFIG_CACHE PIP_CACHE_DIR UV_CACHE_DIR
    YARN_CACHE_FOLDER npm_config_cache";

/// The absolute folders in a variable, which can list several.
pub(super) fn folders_in(variable: &str) -> Vec<WildString> {
    let value = inquiry::variable(variable).unwrap_or_default();
    absolute_folders(&value.split(':').map(String::from).collect::<Vec<_>>())
}

/// Every cache, also where its folder leads. A confined program can replace a cache itself with a link, so that is
/// not followed. None holds the home folder or a root of the workspace.
pub(super) fn find(home: &WildStr, workspace: &[WildString], resolve: Resolve) -> Vec<WildString> {
    let mut caches = Vec::new();
    let mut add = |folder: &WildStr, names: &mut dyn Iterator<Item = &WildStr>| {
        let real = places::alias(folder, resolve).map(|link| link.real);
        for name in names {
            let folders = std::iter::once(folder).chain(real.as_deref());
            caches.extend(folders.map(|folder| WildString::concat([folder, SLASH, name])));
        }
    };
    for base in &BASES {
        let mut folders = base.variable.map(folders_in).unwrap_or_default();
        if !home.is_empty() {
            folders.push(WildString::concat([home, plain(base.usual)]));
        }
        for folder in folders {
            add(&folder, &mut base.caches.split_ascii_whitespace().map(plain));
        }
    }
    for cache in VARIABLES.split_ascii_whitespace().flat_map(folders_in) {
        let name = file_name(&cache);
        add(&cache[..cache.len() - name.len() - 1], &mut std::iter::once(name));
    }
    let holds_work = |cache: &WildStr| {
        workspace.iter().map(WildString::as_text).chain([home]).any(|kept| beneath(kept, cache).is_some())
    };
    caches.retain(|cache| !holds_work(cache));
    caches
}
