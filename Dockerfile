# The team server. docs/installing.md says how to run it.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && strip target/release/callgate

# It has glibc and the certificate authorities, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/callgate /usr/local/bin/callgate
USER 65532:65532
# The image gives this folder to that user, so a new volume is theirs too.
VOLUME /home/nonroot
ENV CALLGATE_HOME=/home/nonroot/callgate
EXPOSE 7411
ENTRYPOINT ["/usr/local/bin/callgate"]
CMD ["serve", "--listen", "0.0.0.0:7411"]
