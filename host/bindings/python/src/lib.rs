//! The native part of callgate's Python package.
