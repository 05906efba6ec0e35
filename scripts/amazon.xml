<?xml version="1.0" encoding="UTF-8"?>
<!--
  A book search in the full form of the language: a home page, a search form with a hidden token
  and a cookie, then the next pages.

  The shop is a DEMO, not Amazon. It runs on your own computer, and starts and stops with the crawl.

      scrapy crawl wndl -a script=amazon.xml -a keyword=wells -O books.json
-->
<WNDL Name="Book search (demo shop)">
  <Map>
    <Entrance>
      <Edge ID="open" URL="http://books.demo.localhost/" Dest="home"/>
    </Entrance>

    <Node Name="home">
      <Schema>
        <Attr Name="form" TagFilter="KeepAll"/>
      </Schema>
      <ExtractRule>
        <Field Name="form" CSS="form#search"/>
      </ExtractRule>
      <Edge ID="search" Type="Dynamic" URL="$form" Dest="results">
        <EdgeInput>
          <EdgeParam Name="form"/>
          <EdgeParam Name="words"/>
        </EdgeInput>
        <Query>
          <QueryParam FormInput="index" Value="books"/>
          <QueryParam FormInput="field-keywords" Value="$words"/>
        </Query>
        <Timeout Wait="30" Retry="2"/>
      </Edge>
    </Node>

    <Node Name="results">
      <Schema>
        <Attr Name="title"/>
        <Attr Name="author"/>
        <Attr Name="year"/>
        <Attr Name="price"/>
        <Attr Name="more"/>
      </Schema>
      <ExtractRule File="rules/results.xml"/>
      <Edge ID="more" URL="$link" Dest="results">
        <EdgeInput>
          <EdgeParam Name="link"/>
        </EdgeInput>
      </Edge>
    </Node>
  </Map>

  <Program>
    <Session Name="search">
      <VarDeclr>
        <SessionVar Name="keyword" Type="In" Default="the"/>
        <SessionVar Name="title" Type="Out" Label="Title"/>
        <SessionVar Name="author" Type="Out" Label="Author"/>
        <SessionVar Name="year" Type="Out" Label="Year"/>
        <SessionVar Name="price" Type="Out" Label="Price"/>
        <SessionVar Name="form" Type="Tmp"/>
        <SessionVar Name="more" Type="Tmp"/>
      </VarDeclr>
      <Access>
        <Episode Name="books">
          <Request Edge="open">
            <VarBind Name="form" Type="Node" Value="$form"/>
          </Request>
          <Request Edge="search">
            <VarBind Name="form" Type="Edge" Value="$form"/>
            <VarBind Name="words" Type="Edge" Value="$keyword"/>
            <VarBind Name="title" Type="Node" Value="$title"/>
            <VarBind Name="author" Type="Node" Value="$author"/>
            <VarBind Name="year" Type="Node" Value="$year"/>
            <VarBind Name="price" Type="Node" Value="$price"/>
            <VarBind Name="more" Type="Node" Value="$more"/>
          </Request>
          <Loop Max="100">
            <Request Edge="more">
              <VarBind Name="link" Type="Edge" Value="$more"/>
            </Request>
          </Loop>
        </Episode>
      </Access>
    </Session>
  </Program>
</WNDL>
