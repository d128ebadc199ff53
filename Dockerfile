FROM node:24-trixie-slim AS build
WORKDIR /src
COPY . .
# This also builds the bundles.
RUN npm ci --no-audit --no-fund

FROM gcr.io/distroless/nodejs24-debian13:nonroot
COPY --from=build /src/package.json /app/package.json
COPY --from=build /src/LICENSE /app/LICENSE
# With the notices of what is bundled.
COPY --from=build /src/dist/cli /app/dist/cli
# The database has a native part, so no bundle holds it.
COPY --from=build /src/node_modules/libsql /app/node_modules/libsql
COPY --from=build /src/node_modules/@libsql /app/node_modules/@libsql
COPY --from=build /src/node_modules/@neon-rs /app/node_modules/@neon-rs
USER 65532:65532
ENV TAGWIRE_CONFIG=/etc/tagwire/tagwire.yaml
EXPOSE 8080
ENTRYPOINT ["/nodejs/bin/node", "/app/dist/cli/tagwire.js"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080", "--state", "/var/lib/tagwire/state"]
