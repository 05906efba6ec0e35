<!-- Finds the outlet's books in the library, which spells their titles differently. Both are demos. -->
<WNDL Name="Buy or borrow (demo)">
  <Map>
    <Entrance>
      <Edge ID="outlet" URL="http://outlet.demo.localhost/" Dest="table"/>
      <Edge ID="library" URL="http://library.demo.localhost/mirror/holdings" Dest="table"/>
    </Entrance>
    <Node Name="table">
      <ExtractRule>
        <Records CSS="tr">
          <Field Name="first" Column="1"/>
          <Field Name="second" Column="2"/>
        </Records>
      </ExtractRule>
    </Node>
  </Map>
  <Program>
    <Session Name="match">
      <VarDeclr>
        <SessionVar Name="title"/>
        <SessionVar Name="price"/>
        <SessionVar Name="shelf"/>
      </VarDeclr>
      <Access Keep="First">
        <Match Name="title" By="Fuzzy" Threshold="0.85">
          <Alias Name="Idiot" Means="The Idiot"/>
        </Match>
        <Episode Name="outlet">
          <Request Edge="outlet">
            <VarBind Name="first" Value="$title"/>
            <VarBind Name="second" Value="$price"/>
          </Request>
        </Episode>
        <Episode Name="library">
          <Request Edge="library">
            <VarBind Name="first" Value="$title"/>
            <VarBind Name="second" Value="$shelf"/>
          </Request>
        </Episode>
      </Access>
    </Session>
  </Program>
</WNDL>
