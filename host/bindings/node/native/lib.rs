//! The native part of callgate's Node package.
