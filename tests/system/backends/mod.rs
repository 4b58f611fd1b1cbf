//! Real backends: imported from OpenAPI, over MCP, behind OAuth, and slow.

mod corpus;
mod mcp;
mod oauth;
mod openapi;
mod servers;
mod slow;
mod tokens;
