<WNDL Name="join">
  <Map>
    <Entrance><Edge ID="open" URL="$start" Dest="list"/></Entrance>
    <Node Name="list">
      <ExtractRule>
        <Records CSS="article.product">
          <Field Name="title" CSS="h3 a"/>
          <Field Name="price" CSS=".price"/>
          <Field Name="url" CSS="h3 a::attr(href)"/>
        </Records>
        <Field Name="next" CSS="a[rel=next]::attr(href)" Type="Edge"/>
      </ExtractRule>
      <Edge ID="more" URL="$link" Dest="list"/>
    </Node>
  </Map>
  <Program>
    <Session Name="both">
      <VarDeclr>
        <SessionVar Name="start" Type="In"/>
        <SessionVar Name="title"/>
        <SessionVar Name="price"/>
        <SessionVar Name="url"/>
        <SessionVar Name="prices_next" Type="Tmp"/>
        <SessionVar Name="links_next" Type="Tmp"/>
      </VarDeclr>
      <Access>
        <Episode Name="prices">
          <Request Edge="open">
            <VarBind Name="start" Type="Edge" Value="$start"/>
            <VarBind Name="title" Value="$title"/>
            <VarBind Name="price" Value="$price"/>
            <VarBind Name="next" Value="$prices_next"/>
          </Request>
          <Loop>
            <Request Edge="more"><VarBind Name="link" Type="Edge" Value="$prices_next"/></Request>
          </Loop>
        </Episode>
        <Episode Name="links">
          <Request Edge="open">
            <VarBind Name="start" Type="Edge" Value="$start"/>
            <VarBind Name="title" Value="$title"/>
            <VarBind Name="url" Value="$url"/>
            <VarBind Name="next" Value="$links_next"/>
          </Request>
          <Loop>
            <Request Edge="more"><VarBind Name="link" Type="Edge" Value="$links_next"/></Request>
          </Loop>
        </Episode>
      </Access>
    </Session>
  </Program>
</WNDL>
